import { distance } from "fastest-levenshtein";
import { quote } from "./text.ts";

/** The typing mistakes between two words. Two letters swapped count as one. */
export function typos(typed: string, known: string): number {
  const steps = distance(typed, known);
  return steps === 2 && [...typed].sort().join("") === [...known].sort().join("") ? 1 : steps;
}

/** The known name nearest to a mistyped one, if any is near enough to be what was meant. */
export function closest(name: string, names: Iterable<string>): string | undefined {
  const typed = name.toLowerCase();
  let best: string | undefined;
  let least = Infinity;
  for (const candidate of names) {
    const edits = typos(typed, candidate.toLowerCase());
    const near = edits <= (typed.length < 4 ? 1 : Math.max(2, Math.floor(typed.length / 3)));
    if (edits < least && (near || (typed.length > 2 && candidate.startsWith(typed))))
      [best, least] = [candidate, edits];
  }
  return best;
}

/** The cure for an unknown name: the nearest known one, or else the known ones. */
export function suggest(name: string, known: Iterable<string>): string {
  const names = [...known];
  const best = closest(name, names);
  if (best !== undefined) return `did you mean ${quote(best)}?`;
  if (!names.length) return "there are none";
  return `use one of: ${names.slice(0, 20).join(", ")}${names.length > 20 ? ", ..." : ""}`;
}

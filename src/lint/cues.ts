/** What a text must contain, in lower case: a string, or all (`&`) or any (`|`) of several needs. */
export type Need = string | ["&" | "|", ...Need[]];

/** A branch of a pattern, by where it starts and ends in the source, and what it cannot match without. */
export type Cue = [start: number, end: number, need: Need];

function met(need: Need, lower: string): boolean {
  if (typeof need === "string") return lower.includes(need);
  const any = need[0] === "|";
  for (let at = 1; at < need.length; at++) if (met(need[at]!, lower) === any) return any;
  return !any;
}

/**
 * The pattern without the branches that cannot match this text, or nothing if none can. Compiling every core pattern
 * whole takes several times longer than all the rest of linting one prompt.
 */
export function prune(source: string, cues: Cue[], text: string): string | undefined {
  const lower = text.toLowerCase();
  const dead = cues.filter((cue) => !met(cue[2], lower));
  if (dead.length === cues.length) return undefined;
  return dead.reduceRight((kept, [start, end]) => `${kept.slice(0, start)}[]${kept.slice(end)}`, source);
}

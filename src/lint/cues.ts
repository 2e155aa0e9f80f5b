/** What a text must contain, in lower case: a string, or all (`&`) or any (`|`) of several needs. */
export type Need = string | ["&" | "|", ...Need[]] | Branch;

/** Where a branch starts and ends in the source, and what it cannot match without. */
type Branch = [start: number, end: number, need: Need];

/** What is known of a core pattern without running it. */
export interface Cues {
  branches: Branch[];
  /** Where the alternative that holds all its phrases stands in the source, and each phrase's place and first letters. */
  phrases?: {
    start: number;
    end: number;
    each: [start: number, end: number, openings: string][];
    /** The first letters of the openers, which stand before the phrases in the source. */
    openers?: string;
  };
}

/** What a core pattern's phrases follow. */
export const WORD_START = String.raw`\b(?=\w)`;

function met(need: Need, lower: string): boolean {
  if (typeof need === "string") return lower.includes(need);
  if (typeof need[0] === "number") return met(need[2], lower);
  const any = need[0] === "|";
  for (let at = 1; at < need.length; at++) if (met(need[at] as Need, lower) === any) return any;
  return !any;
}

/** Adds the outermost branches that cannot match, at any depth, in the source's order. */
function findDead(need: Need, lower: string, dead: Branch[]): void {
  if (typeof need === "string") return;
  if (typeof need[0] !== "number") for (let at = 1; at < need.length; at++) findDead(need[at] as Need, lower, dead);
  else if (met(need[2], lower)) findDead(need[2], lower, dead);
  else dead.push(need as Branch);
}

/**
 * The pattern without the branches that cannot match this text, or nothing if none can. Compiling every core pattern
 * whole takes several times longer than all the rest of linting one prompt.
 */
export function prune(source: string, { branches }: Cues, text: string): string | undefined {
  const lower = text.toLowerCase();
  const dead: Branch[] = [];
  for (const branch of branches) findDead(branch, lower, dead);
  if (branches.every((branch, at) => branch === dead[at])) return undefined;
  let [kept, from] = ["", 0];
  for (const [start, end] of dead) [kept, from] = [`${kept}${source.slice(from, start)}[]`, end];
  return kept + source.slice(from);
}

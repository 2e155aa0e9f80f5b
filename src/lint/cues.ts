/** What a text must contain, in lower case: a string, or all (`&`) or any (`|`) of several needs. */
export type Need = string | ["&" | "|", ...Need[]];

/** What is known of a core pattern without running it. */
export interface Cues {
  /** Where each branch starts and ends in the source, and what it cannot match without. */
  branches: [start: number, end: number, need: Need][];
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
  const any = need[0] === "|";
  for (let at = 1; at < need.length; at++) if (met(need[at]!, lower) === any) return any;
  return !any;
}

/**
 * The pattern without the branches that cannot match this text, or nothing if none can. Compiling every core pattern
 * whole takes several times longer than all the rest of linting one prompt.
 */
export function prune(source: string, { branches }: Cues, text: string): string | undefined {
  const lower = text.toLowerCase();
  const dead = branches.filter((cue) => !met(cue[2], lower));
  if (dead.length === branches.length) return undefined;
  return dead.reduceRight((kept, [start, end]) => `${kept.slice(0, start)}[]${kept.slice(end)}`, source);
}

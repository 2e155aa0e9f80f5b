/** What a text must contain, in lower case: a string, or all (`&`) or any (`|`) of several needs. */
export type Need = string | ["&" | "|", ...Need[]];

/** What is known of a core pattern without running it. */
export interface Cues {
  /** Where each branch starts and ends in the source, and what it cannot match without. */
  branches: [start: number, end: number, need: Need][];
  /** Where the alternative that holds all its phrases stands in the source, and their first letters. */
  phrases?: { start: number; end: number; openings: string[] };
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

/** Three characters as one number, ignoring case. Those that share a number only cost a needless try. */
const keyAt = (text: string, at: number) =>
  ((text.charCodeAt(at) & 31) << 10) | ((text.charCodeAt(at + 1) & 31) << 5) | (text.charCodeAt(at + 2) & 31);

const IN_WORD = Uint8Array.from({ length: 128 }, (_, code) => Number(/\w/.test(String.fromCharCode(code))));
let indexed = { text: "", starts: new Int32Array(), keys: new Uint16Array() };

/** Where each word starts, and its key. The last text's are kept, as every rule asks for them in turn. */
function wordsOf(text: string): typeof indexed {
  if (indexed.text === text) return indexed;
  const [starts, keys] = [new Int32Array((text.length + 1) >> 1), new Uint16Array((text.length + 1) >> 1)];
  let count = 0;
  for (let at = 0, inside = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const letter = code < 128 ? IN_WORD[code]! : 0;
    if (letter > inside) {
      starts[count] = at;
      keys[count++] = keyAt(text, at);
    }
    inside = letter;
  }
  return (indexed = { text, starts: starts.subarray(0, count), keys: keys.subarray(0, count) });
}

/**
 * Finds what the pattern finds, but tries its phrases only at the words that could open one. Letting some thirty
 * patterns each stop at every word is most of the cost of linting many prompts.
 */
export function byOpenings(source: string, flags: string, { start, end, openings }: NonNullable<Cues["phrases"]>) {
  const opens = new Uint8Array(1 << 15);
  for (const opening of openings) opens.fill(1, keyAt(opening, 0), keyAt(opening, 0) + 32 ** (3 - opening.length));
  const whole = new RegExp(source, `y${flags}`);
  const rest = [source.slice(0, Math.max(0, start - 1)), source.slice(end + 1)].filter(Boolean).join("|");
  const others = rest ? new RegExp(rest, `g${flags}`) : undefined;
  return (text: string): RegExpExecArray[] => {
    const { starts, keys } = wordsOf(text);
    const hits = [];
    for (let from = 0, word = 0, other = others ? -1 : text.length; ;) {
      if (others && other < from) {
        others.lastIndex = from;
        other = others.exec(text)?.index ?? text.length;
      }
      while (word < starts.length && (!opens[keys[word]!] || starts[word]! < from)) word++;
      const at = word < starts.length ? Math.min(other, starts[word]!) : other;
      if (at >= text.length) return hits;
      whole.lastIndex = at;
      const hit = whole.exec(text);
      if (hit) hits.push(hit);
      from = hit ? whole.lastIndex : at + 1;
    }
  };
}

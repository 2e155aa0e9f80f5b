import type { Cues } from "./cues.ts";

/** Five bits for a character: a letter of either case has its own, digits share 27, and the rest share 0. */
const CODES = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  return /[a-z]/i.test(character) ? code & 31 : /\d/.test(character) ? 27 : 0;
});
const codeAt = (text: string, at: number) => (at < text.length ? CODES[Math.min(text.charCodeAt(at), 127)]! : 0);

/** Three characters as one number. Those that share a number only cost a needless try. */
const keyAt = (text: string, at: number) =>
  (codeAt(text, at) << 10) | (codeAt(text, at + 1) << 5) | codeAt(text, at + 2);

const IN_WORD = Uint8Array.from({ length: 128 }, (_, code) => Number(/\w/.test(String.fromCharCode(code))));
let indexed = { text: "", starts: new Int32Array(), keys: new Uint16Array(), clauses: [0] };

/**
 * Where each word starts, its key, and which words could open a clause: those that do not simply follow another word.
 * The last text's are kept, as every rule asks for them in turn.
 */
function wordsOf(text: string): typeof indexed {
  if (indexed.text === text) return indexed;
  const [starts, keys] = [new Int32Array((text.length + 1) >> 1), new Uint16Array((text.length + 1) >> 1)];
  const clauses = [];
  let count = 0;
  for (let at = 0, inside = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const letter = code < 128 ? IN_WORD[code]! : 0;
    if (letter > inside) {
      if (text[at - 1] !== " " || !IN_WORD[text.charCodeAt(at - 2)]) clauses.push(count);
      starts[count] = at;
      keys[count++] = keyAt(text, at);
    }
    inside = letter;
  }
  return (indexed = { text, starts: starts.subarray(0, count), keys: keys.subarray(0, count), clauses });
}

function firstMatch(patterns: RegExp[], text: string, at: number): RegExpExecArray | undefined {
  for (const pattern of patterns) {
    pattern.lastIndex = at;
    const hit = pattern.exec(text);
    if (hit) return hit;
  }
}

/** Every key that starts with one of the openings, which are parted by bars. */
function keysOf(openings: string): Set<number> {
  const keys = new Set<number>();
  for (const opening of openings.split("|"))
    for (let key = keyAt(opening, 0), left = 32 ** (3 - opening.length); left--;) keys.add(key++);
  return keys;
}

/** The most that `@start` matches before a clause's first word. */
const LONGEST_START = 14;

/** For a text, a search for the next place where an opener matches. Its `from` must not go back. */
function openerSearch(pattern: RegExp, openings: string) {
  const opens = new Uint8Array(1 << 15);
  for (const key of keysOf(openings)) opens[key] = 1;
  return (text: string) => {
    const { starts, keys, clauses } = wordsOf(text);
    let next = 0;
    return (from: number): number => {
      for (; next < clauses.length; next++) {
        if (!opens[keys[clauses[next]!]!]) continue;
        const word = starts[clauses[next]!]!;
        let at = word;
        while (at > Math.max(from, word - LONGEST_START) && !IN_WORD[text.charCodeAt(at - 1)]) at--;
        for (; at >= from && at <= word; at++) {
          pattern.lastIndex = at;
          if (pattern.test(text)) return at;
        }
      }
      return text.length;
    };
  };
}

/**
 * Finds what the pattern finds, but tries each phrase and the openers only at the words that could open them. Letting
 * some thirty patterns each stop at every word is most of the cost of linting many prompts.
 */
export function byOpenings(source: string, flags: string, { start, end, each, openers }: NonNullable<Cues["phrases"]>) {
  // Each key leads to the list of the phrases that it can open, in the pattern's order; 0 is none.
  const opens = new Uint16Array(1 << 15);
  const lists: RegExp[][] = [[]];
  for (const [from, to, openings] of each) {
    const phrase = new RegExp(`(?:${source.slice(from, to)})\\b`, `y${flags}`);
    for (const key of keysOf(openings)) lists[(opens[key] ||= lists.push([]) - 1)]!.push(phrase);
  }
  const opener = start ? [new RegExp(source.slice(0, start - 1), `y${flags}`)] : [];
  const openersIn = opener[0] && openerSearch(opener[0], openers!);
  const raw = end < source.length ? new RegExp(source.slice(end + 1), `g${flags}`) : undefined;
  return (text: string): RegExpExecArray[] => {
    const { starts, keys } = wordsOf(text);
    const nextOpener = openersIn?.(text);
    const hits = [];
    let [openerAt, rawAt] = [nextOpener ? -1 : text.length, raw ? -1 : text.length];
    let rawHit: RegExpExecArray | undefined;
    for (let from = 0, word = 0; ;) {
      if (nextOpener && openerAt < from) openerAt = nextOpener(from);
      if (raw && rawAt < from) {
        rawHit = firstMatch([raw], text, from);
        rawAt = rawHit?.index ?? text.length;
      }
      while (word < starts.length && (!opens[keys[word]!] || starts[word]! < from)) word++;
      const wordAt = word < starts.length ? starts[word]! : text.length;
      const at = Math.min(openerAt, wordAt, rawAt);
      if (at >= text.length) return hits;
      const patterns = at === openerAt ? opener : lists[at === wordAt ? opens[keys[word]!]! : 0]!;
      const hit = firstMatch(patterns, text, at) ?? (at === rawAt ? rawHit : undefined);
      if (hit) hits.push(hit);
      from = at + (hit?.[0].length || 1);
    }
  };
}

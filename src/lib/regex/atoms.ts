/** Python's escapes and character classes, each as the source of a JavaScript pattern for the `u` flag. */

/** A pattern being read, and how far. */
export interface Cursor {
  source: string;
  at: number;
}

/** Steps over a sticky pattern, if it stands here. */
export function eat(cursor: Cursor, token: RegExp): RegExpExecArray | null {
  token.lastIndex = cursor.at;
  const found = token.exec(cursor.source);
  if (found) cursor.at = token.lastIndex;
  return found;
}

export function refuse(cursor: Cursor, why: string, at = cursor.at): never {
  throw new Error(`${why} at position ${Math.min(at, cursor.source.length)}`);
}

const literal = (code: number): string => `\\u{${code.toString(16)}}`;

const UNICODE: Record<string, string> = {
  w: "\\p{L}\\p{N}_",
  d: "\\p{Nd}",
  s: "\\t-\\r\\x1c-\\x20\\x85\\xa0\\u1680\\u2000-\\u200a\\u2028\\u2029\\u202f\\u205f\\u3000",
};
const ASCII: Record<string, string> = { w: "A-Za-z0-9_", d: "0-9", s: "\\t-\\r " };
const CONTROLS: Record<string, number> = { a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 };

/** `\b` or `\B`. */
export function boundary(letter: string, ascii: boolean): string {
  const word = `[${(ascii ? ASCII : UNICODE).w}]`;
  const [after, before] = letter === "b" ? "!=" : "=!";
  return `(?:(?<=${word})(?${after}${word})|(?<!${word})(?${before}${word}))`;
}

/** The next character or escape: a code point, or for a class such as `\w` what stands between its brackets. */
export function member(cursor: Cursor, ascii: boolean): number | string {
  const start = cursor.at;
  if (!eat(cursor, /\\/y)) return eat(cursor, /[^]/uy)![0].codePointAt(0)!;
  const hex = eat(cursor, /x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}/y);
  if (hex) return parseInt(hex[0].slice(1), 16);
  const octal = eat(cursor, /[0-7]{1,3}/y);
  if (octal) return parseInt(octal[0], 8);
  const letter = eat(cursor, /[^]/uy)?.[0] ?? refuse(cursor, "a backslash ends the pattern; double it", start);
  if (!/[A-Za-z\d]/.test(letter)) return letter.codePointAt(0)!;
  const members = (ascii ? ASCII : UNICODE)[letter.toLowerCase()];
  if (members) return `${letter < "a" ? "^" : ""}${members}`;
  if (letter === "N") refuse(cursor, "\\N{...} is not supported; type the character itself", start);
  return CONTROLS[letter] ?? refuse(cursor, `bad escape \\${letter}`, start);
}

/** A range inside a class, with the other cases that the runtime's `i` flag would not give as Python does. */
export function range(low: number, high: number, ascii: boolean, ignoreCase: boolean): string {
  const holds = (letter: string): boolean => low <= letter.charCodeAt(0) && letter.charCodeAt(0) <= high;
  const plain = `${literal(low)}-${literal(high)}`;
  if (!ignoreCase) return plain;
  // Python takes the dotted and the dotless i of Turkish for an i.
  if (!ascii) return [..."Iiİı"].some(holds) ? `${plain}iİı` : plain;
  const pairs = [..."abcdefghijklmnopqrstuvwxyz"].map((letter) => letter + letter.toUpperCase());
  return plain + pairs.filter((pair) => [...pair].some(holds)).join("");
}

/** A `[...]` class whose opening bracket has been read. */
export function characterClass(cursor: Cursor, ascii: boolean, ignoreCase: boolean): string {
  const start = cursor.at - 1;
  const negated = eat(cursor, /\^/y);
  /** What `\W`, `\D` and `\S` leave out. A JavaScript class cannot hold a negated one. */
  const complements: string[] = [];
  let ranges = "";
  do {
    if (cursor.at >= cursor.source.length) refuse(cursor, "unterminated character set: a [ lacks its ]", start);
    const from = cursor.at;
    // Python reads its letters as members, so a pattern that forbids something would never match.
    if (eat(cursor, /\[:(alpha|digit|alnum|upper|lower|space|blank|punct|xdigit|word|print|graph|cntrl):\]/y))
      refuse(cursor, "Python has no POSIX classes; write \\d, \\s, \\w or a range", from);
    const low = member(cursor, ascii);
    const high = eat(cursor, /-(?=[^\]])/y) ? member(cursor, ascii) : undefined;
    if (typeof low === "string" && high === undefined) {
      if (low.startsWith("^")) complements.push(low.slice(1));
      else ranges += low;
    } else if (typeof low === "string" || typeof high === "string" || (high ?? low) < low) {
      refuse(cursor, `bad character range ${cursor.source.slice(from, cursor.at)}`, from);
    } else ranges += range(low, high ?? low, ascii, ignoreCase);
  } while (!eat(cursor, /]/y));
  if (!complements.length) return `[${negated ? "^" : ""}${ranges}]`;
  // As in `[\s\S]`, the usual way to write "any character".
  if (!negated && complements.includes(ranges)) return "[^]";
  // As lookaheads, classes that overlap give the runtime nothing to backtrack into.
  const classes = [...complements.map((members) => `[^${members}]`), `[${ranges}]`];
  return `(?:(?${negated ? "!" : "="}${classes.join("|")})[^])`;
}

import { fold, isAscii, plain } from "../lib/text.ts";
import { transformed } from "./look.ts";
import { withoutMarkup } from "./markup.ts";
import { isSpeech, PHRASE_TESTS, type TestKey, type ValueCheck } from "./value-schema.ts";
import { hasWords } from "./words.ts";

// How text is made ready for a test. It is the same for the value and for what it is compared with.

type Prepare = (value: unknown) => unknown;

/** A value under one test, after the check's own transforms. */
export interface Prepared {
  check: ValueCheck;
  value: unknown;
  /** How both sides are made ready for comparing. */
  prepare: Prepare;
  /** It is the whole answer, so where data is expected it is read as JSON. */
  answer: boolean;
}

const asIs: Prepare = (value) => value;
const folded: Prepare = (value) => (typeof value === "string" ? fold(value) : value);
const plainly: Prepare = (value) => (typeof value === "string" ? plain(value) : value);

/**
 * Speech is folded. Elsewhere case and spacing count, as the text may be an id: a phrase is found whatever its
 * typography, and equality is exact. A check's own `transform` replaces all this.
 */
export function preparer({ transform }: ValueCheck, on: string, test: TestKey): Prepare {
  if (transform) return (value) => transformed(value, transform);
  if (isSpeech(on)) return folded;
  return PHRASE_TESTS.includes(test) ? plainly : asIs;
}

/** A phrase such as `—` or `“` is about typography itself, so it is looked for as written. */
export function isTypographic(phrase: string): boolean {
  return !isAscii(phrase) && /^[-'"\s]*$/.test(plain(phrase));
}

/**
 * A pattern and a text as they are matched: without typography, unless the pattern speaks of it by holding such a
 * character, a character's code or a range of ASCII. The apostrophe in `can’t` is only spelling.
 */
export function forMatching(source: string, text: string): [source: string, text: string] {
  if (isAscii(source) && isAscii(text)) return [source, text];
  const spelt = source.normalize().replace(/(?<=\p{L})’(?=\p{L})/gu, "'");
  return plain(spelt) !== spelt || /\\[xuUNpP0]|[ !]-~/.test(spelt) ? [source, text] : [spelt, plain(text)];
}

export type Place = "includes" | "startsWith" | "endsWith";

/** A pattern for the white space at one end of a phrase, if there is any. */
function gap(space: string): string {
  return "\n".repeat(space.split("\n").length - 1) || (space && "\\s");
}

/** Folding trims a phrase, but the space in `"1. "` and the line break in `"\n- "` are meant. A text's ends are breaks. */
function hasSpaced(text: string, phrase: string, place: Place): boolean {
  const before = gap(phrase.slice(0, phrase.length - phrase.trimStart().length));
  const after = gap(phrase.slice(phrase.trimEnd().length));
  const words = fold(phrase)
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replaceAll(" ", "\\s+");
  const source =
    (place === "startsWith" ? "^\\s*" : "") + before + words + after + (place === "endsWith" ? "\\s*$" : "");
  return new RegExp(source).test(`\n${text.split("\n").map(fold).join("\n")}\n`);
}

/** Looks for phrases in a text as it is written, and then as it reads without its markup. */
export function phraseFinder(seen: Prepared, place: Place): (phrase: string) => boolean {
  const { check, prepare } = seen;
  const written = seen.value as string;
  const within = (text: string, phrase: string): boolean =>
    check.whole_words && place === "includes" ? hasWords(text, phrase) : text[place](phrase);
  const read = check.transform ? written : withoutMarkup(written);
  const readings = [...new Set([written, read])].map((text) => ({ text, prepared: prepare(text) as string }));

  return (phrase) => {
    if (!check.transform && isTypographic(phrase)) return within(written, phrase) || within(read, phrase);
    const sought = prepare(phrase) as string;
    const spaced = seen.answer && !check.transform && phrase !== phrase.trim();
    return readings.some(
      ({ text, prepared }) => within(prepared, sought) && (!spaced || hasSpaced(text, phrase, place)),
    );
  };
}

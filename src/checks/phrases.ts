import { fold } from "../lib/text.ts";
import { withoutMarkup } from "./markup.ts";
import { isTypographic, type Prepared } from "./prepare.ts";
import { hasWords } from "./words.ts";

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

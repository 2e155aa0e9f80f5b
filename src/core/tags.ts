import { fold } from "../lib/text.ts";

const plain = (tag: string): string => fold(tag).replace(/^[\s[({"'#]+|[\s\])}"'.]+$/g, "");

/** The tags that one may have been meant as: itself in any case or typography, or each of a list that was not split. */
function readingsOf(tag: string, known: Set<string>): string[] {
  const words = plain(tag).split(/\s+and\s+|[\s&#]+/);
  // `child safety` is one tag, unless each of its words is a tag too.
  const spaced = words.every((word) => known.has(word)) ? words : [];
  return [tag, ...tag.normalize("NFKC").split(/[,;|/\\+\n\t、،؛·・•]/), ...spaced].map(plain);
}

/** Gives those of some names that a tag is not, but may have been meant as. `all` is every tag in use. */
export function nearMisses(names: string[], all: Set<string>): (tag: string) => string[] {
  const byReading = new Map(names.map((name) => [plain(name), name]));
  const known = new Set(Array.from(all, plain));
  return (tag) =>
    names.includes(tag) ? [] : readingsOf(tag, known).flatMap((reading) => byReading.get(reading) ?? []);
}

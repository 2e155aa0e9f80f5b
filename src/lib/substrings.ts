import { groupBy } from "./collections.ts";

/** A stretch that a text shares with one of the needles. */
export interface Shared {
  /** Its place in the text. */
  start: number;
  end: number;
  needle: string;
  /** Where it starts in the needle. */
  from: number;
}

const GRAM = 4;

const lowerAt = (text: string, at: number): number => {
  const code = text.charCodeAt(at);
  return code >= 65 && code <= 90 ? code + 32 : code;
};

/** The four characters at a place, in either case, as a small integer. Others may give the same one. */
function gramAt(text: string, at: number): number {
  let packed = 0;
  for (let step = 0; step < GRAM; step++) packed = (packed << 7) ^ (text.charCodeAt(at + step) | 32);
  return packed;
}

/**
 * Makes a search for every stretch of `shortest` characters or more that a text shares with any needle, ignoring ASCII
 * case. Each four characters of the needles are indexed. The text is then sampled just often enough to land inside any
 * such stretch, so the time does not grow with the number of needles.
 */
export function substringSearch(needles: string[], shortest: number): (text: string) => Shared[] {
  const places = needles.flatMap((needle) =>
    Array.from({ length: needle.length - GRAM + 1 }, (_, offset) => ({ needle, offset })),
  );
  const index = groupBy(places, ({ needle, offset }) => gramAt(needle, offset));
  const stride = shortest - GRAM + 1;

  return (text) => {
    const found: Shared[] = [];
    for (let at = 0; at + GRAM <= text.length; at += stride) {
      for (const { needle, offset } of index.get(gramAt(text, at)) ?? []) {
        // Past either end there is NaN, which equals nothing.
        let before = 0;
        while (before < stride && lowerAt(text, at - before - 1) === lowerAt(needle, offset - before - 1)) before++;
        // The previous sample has found this stretch already.
        if (before === stride) continue;
        let after = 0;
        while (lowerAt(text, at + after) === lowerAt(needle, offset + after)) after++;
        if (before + after >= shortest)
          found.push({ start: at - before, end: at + after, needle, from: offset - before });
      }
    }
    return found;
  };
}

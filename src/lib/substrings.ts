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

/** A hash of the four characters at a place, in either case, of `bits` bits. */
function hashAt(text: string, at: number, bits: number): number {
  let packed = 0;
  for (let step = 0; step < GRAM; step++) packed = (packed << 7) ^ (text.charCodeAt(at + step) | 32);
  return Math.imul(packed, 0x9e3779b1) >>> (32 - bits);
}

/**
 * Makes a search for every stretch of `shortest` characters or more that a text shares with any needle, ignoring ASCII
 * case. Each four characters of the needles go into a hash table with chains, as in zlib. The text is then sampled just
 * often enough to land inside any such stretch, so the time does not grow with the number of needles.
 */
export function substringSearch(needles: string[], shortest: number): (text: string) => Shared[] {
  const size = needles.reduce((sum, needle) => sum + needle.length, 1);
  const bits = Math.min(22, Math.ceil(Math.log2(size)) + 5);
  // Entries are numbered from 1, and 0 ends a chain.
  const first = new Int32Array(2 ** bits);
  const [next, needleOf, offsetOf] = [new Int32Array(size), new Int32Array(size), new Int32Array(size)];
  let entries = 0;
  for (const [index, needle] of needles.entries()) {
    for (let offset = 0; offset + GRAM <= needle.length; offset++) {
      const hash = hashAt(needle, offset, bits);
      next[++entries] = first[hash]!;
      first[hash] = entries;
      needleOf[entries] = index;
      offsetOf[entries] = offset;
    }
  }
  const stride = shortest - GRAM + 1;

  return (text) => {
    const found: Shared[] = [];
    for (let at = 0; at + GRAM <= text.length; at += stride) {
      for (let entry = first[hashAt(text, at, bits)]!; entry; entry = next[entry]!) {
        const needle = needles[needleOf[entry]!]!;
        const offset = offsetOf[entry]!;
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

import { withRoom } from "./list.ts";

/** Numbers ids from 0, in the order that they are added. */
export interface IdIndex {
  /** The id's number. One that is lower than the count of ids before the call shows a repeat. */
  add(id: string): number;
  get(id: string): number | undefined;
  size: number;
}

const FULLEST = 0.75;

/**
 * Keeps a 64-bit hash of each id in place of the id: about 14 bytes each, where a Map takes 100. The chance that any
 * two of a million ids share a hash is 1 in 37 million, and they would then be refused as one id used twice.
 */
export function createIdIndex(expected = 0): IdIndex {
  /** Two words for each id. */
  let hashes = new Int32Array(2 * expected);
  /** An open-addressed table of id numbers, plus one. It is kept at most three quarters full. */
  let table = new Int32Array(Math.ceil(expected / FULLEST) + 16);
  let [high, low] = [0, 0];

  function hash(id: string): void {
    let first = 0x3c6ef372;
    let second = 0x510e527f;
    for (let at = 0; at < id.length; at++) {
      const code = id.charCodeAt(at);
      first = Math.imul(first ^ code, 0x9e3779b1);
      first ^= first >>> 15;
      second = Math.imul(second ^ code, 0x85ebca6b);
      second ^= second >>> 13;
    }
    high = first;
    low = second;
  }

  /** The slot that holds this hash, or the empty one where it would go. */
  function slotOf(first: number, second: number): number {
    for (let slot = (first >>> 1) % table.length; ; slot = (slot + 1) % table.length) {
      const at = 2 * (table[slot]! - 1);
      if (at < 0 || (hashes[at] === first && hashes[at + 1] === second)) return slot;
    }
  }

  const index: IdIndex = {
    size: 0,
    get(id) {
      hash(id);
      const found = table[slotOf(high, low)]!;
      return found ? found - 1 : undefined;
    },
    add(id) {
      const known = index.get(id);
      if (known !== undefined) return known;
      const number = index.size++;
      hashes = withRoom(hashes, 2 * number + 1);
      hashes[2 * number] = high;
      hashes[2 * number + 1] = low;
      const grows = index.size > FULLEST * table.length;
      if (grows) table = new Int32Array(2 * table.length);
      for (let at = grows ? 0 : number; at <= number; at++)
        table[slotOf(hashes[2 * at]!, hashes[2 * at + 1]!)] = at + 1;
      return number;
    },
  };
  return index;
}

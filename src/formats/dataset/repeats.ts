// Rows with the same input get the same id, and are then told apart by a number.
import { countUpTo } from "../../lib/collections.ts";

/** How many keys are held at once to be sorted. */
const RUN = 4096;

interface Keyed {
  at: number;
  key: string;
}

const byKey = (a: Keyed, b: Keyed): number => (a.key < b.key ? -1 : Number(a.key > b.key) || a.at - b.at);

/** Rows in the order of their keys. One input may fill a whole file, so short runs are sorted and then merged. */
function* sorted(rows: Int32Array, keyOf: (at: number) => string): Generator<number> {
  const keyed = (at: number): Keyed => ({ at, key: keyOf(at) });
  const runs: Int32Array[] = [];
  for (let start = 0; start < rows.length; start += RUN) {
    const run = rows.subarray(start, start + RUN);
    run.set(
      Array.from(run, keyed)
        .sort(byKey)
        .map(({ at }) => at),
    );
    runs.push(run);
  }
  if (runs.length === 1) return yield* rows;
  const headOf = (run: Int32Array) => ({ ...keyed(run[0]!), rest: run.subarray(1) });
  const heads = runs.map(headOf).sort(byKey);
  for (let head; (head = heads.shift());) {
    yield head.at;
    if (!head.rest.length) continue;
    const next = headOf(head.rest);
    heads.splice(
      countUpTo(heads, 0, (other) => byKey(other, next)),
      0,
      next,
    );
  }
}

/**
 * For each row, how many with its id come before it in the order of their keys; undefined if no id is repeated. A key is
 * what the row holds, so that neither sorting the rows nor changing the prompt swaps any of them.
 */
export function rankRepeats(ids: Float64Array, keyOf: (at: number) => string): Int32Array | undefined {
  const inOrder = ids.toSorted();
  if (inOrder.every((id, at) => id !== inOrder[at + 1])) return undefined;
  const rows = new Int32Array(ids.length).map((_, at) => at).sort((a, b) => ids[a]! - ids[b]! || a - b);

  const ranks = new Int32Array(ids.length);
  for (let [start, end] = [0, 0]; start < rows.length; start = end) {
    while (end < rows.length && ids[rows[end]!] === ids[rows[start]!]) end++;
    if (end - start < 2) continue;
    let rank = 0;
    for (const at of sorted(rows.subarray(start, end), keyOf)) ranks[at] = rank++;
  }
  return ranks;
}

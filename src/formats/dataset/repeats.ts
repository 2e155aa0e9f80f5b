// Rows with the same input get the same id, and are then told apart by a number.
import { countUpTo } from "../../lib/collections.ts";
import { createIdIndex } from "../../lib/id-index.ts";
import { withRoom } from "../../lib/list.ts";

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
    run.set(Array.from(run, keyed).sort(byKey).map(({ at }) => at));
    runs.push(run);
  }
  if (runs.length === 1) return yield* rows;
  const headOf = (run: Int32Array) => ({ ...keyed(run[0]!), rest: run.subarray(1) });
  const heads = runs.map(headOf).sort(byKey);
  for (let head; (head = heads.shift()); ) {
    yield head.at;
    if (!head.rest.length) continue;
    const next = headOf(head.rest);
    heads.splice(countUpTo(heads, 0, (other) => byKey(other, next)), 0, next);
  }
}

/** Takes each row's id in turn, and then numbers the rows that share one. */
export function createRepeats() {
  const ids = createIdIndex();
  let groups = new Int32Array(0);
  let count = 0;

  function add(id: string): void {
    groups = withRoom(groups, count);
    groups[count++] = ids.add(id);
  }

  /**
   * For each row, how many with its id come before it in the order of their keys; undefined if no id is repeated. A key
   * is what the row holds, so that neither sorting the rows nor changing the prompt swaps any of them.
   */
  function ranks(keyOf: (at: number) => string): Int32Array | undefined {
    if (ids.size === count) return undefined;
    // A counting sort puts each group's rows side by side.
    const starts = new Int32Array(ids.size + 1);
    for (let at = 0; at < count; at++) starts[groups[at]!]!++;
    for (let group = 1; group <= ids.size; group++) starts[group]! += starts[group - 1]!;
    const rows = new Int32Array(count);
    for (let at = count - 1; at >= 0; at--) rows[--starts[groups[at]!]!] = at;

    const found = groups.fill(0);
    for (let group = 0; group < ids.size; group++) {
      if (starts[group + 1]! - starts[group]! < 2) continue;
      let rank = 0;
      for (const at of sorted(rows.subarray(starts[group], starts[group + 1]), keyOf)) found[at] = rank++;
    }
    return found;
  }
  return { add, ranks };
}

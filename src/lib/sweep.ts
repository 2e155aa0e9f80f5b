// Bun lets hundreds of megabytes of dead values pile up before it frees them, so large runs ask for its collector.

/** Shorter lines and fewer cases leave little behind, so an ordinary run never pays for a sweep. */
const LONG_LINE = 8192;
const MANY_CASES = 10_000;
const SWEEP_BYTES = 4 * 2 ** 20;

let collect: (() => void) | undefined;
let litter = 0;
let notBefore = 0;

function sweep(): void {
  if (!process.versions.bun) return;
  const began = performance.now();
  if (!collect) {
    process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
    collect = process.getBuiltinModule("node:vm").runInNewContext("gc") as () => void;
  }
  collect();
  litter = 0;
  notBefore = 2 * performance.now() - began;
}

/** Told of the lines of trials.jsonl that are read or written. Long ones are swept for at most half of the time. */
export function sweepAfter(bytes: number, lines = 1): void {
  if (bytes >= LONG_LINE * lines && (litter += bytes) >= SWEEP_BYTES && performance.now() >= notBefore) sweep();
}

/** Between two stages of a run, so that the next one reuses what the last one left. */
export function sweepBetween(cases: number): void {
  if (cases >= MANY_CASES) sweep();
}

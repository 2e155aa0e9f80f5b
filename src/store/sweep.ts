/** Shorter lines leave little behind, so an ordinary run never pays for a sweep. */
const LONG_LINE = 8192;
const SWEEP_BYTES = 4 * 2 ** 20;

let [litter, notBefore] = [0, 0];
let collect: (() => void) | undefined;

/**
 * Told of the lines of trials.jsonl that are read or written. Bun lets hundreds of megabytes of dead strings pile up
 * before it frees them, so after enough long ones its collector is run, for at most half of the time.
 */
export function sweepAfter(bytes: number, lines = 1): void {
  if (bytes < LONG_LINE * lines || !process.versions.bun || (litter += bytes) < SWEEP_BYTES) return;
  const began = performance.now();
  if (began < notBefore) return;
  if (!collect) {
    process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
    collect = process.getBuiltinModule("node:vm").runInNewContext("gc") as () => void;
  }
  collect();
  [litter, notBefore] = [0, 2 * performance.now() - began];
}

/** Makes room for the totals, which need as much again as the cases do. It does nothing where no line was long. */
export function sweepUp(): void {
  collect?.();
}

import { countIn } from "../lib/collections.ts";
import { lazyList } from "../lib/list.ts";
import { percentile } from "./stats/interval.ts";

export interface Latencies {
  /** A time of 0 is that of a reply which was not timed, and is left out. */
  add(ms: number): void;
  percentiles(): { latency_p50_ms: number; latency_p95_ms: number };
}

/** Counts how often each time occurs. Times are stored in tenths of a millisecond, so a long run repeats most. */
export function createLatencies(): Latencies {
  const counts = new Map<number, number>();
  let total = 0;
  return {
    add(ms) {
      if (!(ms > 0)) return;
      countIn(counts, ms);
      total++;
    },
    percentiles() {
      const times = Float64Array.from(counts.keys()).sort();
      const sorted = lazyList(total, (rank) => times.find((ms) => (rank -= counts.get(ms)!) < 0)!);
      return { latency_p50_ms: percentile(sorted, 0.5), latency_p95_ms: percentile(sorted, 0.95) };
    },
  };
}

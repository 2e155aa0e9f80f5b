import { expect, test } from "bun:test";
import { backoff } from "../../src/engine/calls/limiter.ts";

test("waits between retries double up to a bound, and differ between clients", () => {
  for (const [failures, most] of [500, 1000, 2000, 4000, 8000, 15_000, 15_000].entries()) {
    const waits = Array.from({ length: 20 }, () => backoff(failures));
    expect(waits.filter((ms) => ms < most * 0.75 || ms > most)).toEqual([]);
    expect(new Set(waits).size).toBeGreaterThan(10);
  }
});

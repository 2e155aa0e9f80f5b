import { expect, test } from "bun:test";
import { comparePairs, pairOf } from "../../../src/analysis/stats/paired.ts";

test("the intervals of several comparisons widen, so that they hold together", () => {
  const pairs = Array.from({ length: 98 }, (_, at) => pairOf([at < 40 ? 0 : 1], [1]));
  const width = (comparisons) => {
    const [low, high] = comparePairs(pairs, { comparisons }).interval;
    return high - low;
  };
  // The normal quantiles that leave 1% and 5% in the two tails.
  expect(width(5) / width(1)).toBeCloseTo(2.5758 / 1.96, 3);
});

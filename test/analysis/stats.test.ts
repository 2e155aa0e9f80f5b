import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import {
  kappaCoverage,
  KINDS,
  pairedRates,
  RATES,
  runCoverage,
  runOf,
  stopping,
} from "../../scripts/bench/simulate.ts";
import { agreementOf, cohenKappa } from "../../src/analysis/stats/agreement.ts";
import {
  meanLowerBound,
  meetsBar,
  passAllK,
  passAtK,
  percentile,
  runInterval,
  wilson,
} from "../../src/analysis/stats/interval.ts";
import { criticalZ } from "../../src/analysis/stats/normal.ts";
import { comparePairs, detectableChange, pairedInterval, pairOf } from "../../src/analysis/stats/paired.ts";
import { seeded, shuffled } from "../../src/analysis/stats/random.ts";
import { sequentialTest } from "../../src/analysis/stats/sequential.ts";
import { signFlipTest } from "../../src/analysis/stats/sign-flip.ts";

const times = (amount, value) => Array(amount).fill(value);
const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const inPercent = (interval) => interval.map((end) => (end * 100).toFixed(1));
const pairs = (up, down, level) => [
  ...times(up, pairOf([0], [1])),
  ...times(down, pairOf([1], [0])),
  ...times(level, pairOf([1], [1])),
];
const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 7, numRuns: 200 });

describe("values from SciPy 1.17.1, statsmodels 0.15.0 and scikit-learn 1.9.1", () => {
  test.each([
    [18, 24, 0.5510017468789357, 0.8800079652065766],
    [20, 20, 0.8388698745050668, 1],
    [0, 8, 0, 0.32441561951087683],
    [1, 3, 0.0614903152761605, 0.7923450448735121],
    [499, 500, 0.9887590072528046, 0.9996468726904154],
    [70123, 100000, 0.6983853433766855, 0.7040591963138779],
  ])("Wilson for %d of %d is proportion_confint's", (passed, total, low, high) => {
    expect(wilson(passed, total)).toEqual([expect.closeTo(low, 12), expect.closeTo(high, 12)]);
  });

  test.each([
    [5, 6, 1],
    [6, 0, 0.03125],
    [1, 9, 0.021484375],
    [40, 20, 0.01348929373119186],
    [50400, 49600, 0.01151492549022902],
    [900, 100, 1.3403435580012363e-161],
  ])("%d up and %d down has binomtest's p-value", (up, down, p) => {
    expect(comparePairs(pairs(up, down, 3)).p_value / p).toBeCloseTo(1, 9);
  });

  test.each([
    [[3, -1, 2, 0, 1, 3, -2, 1, 2, 3], 0.08984375],
    [[10, -7, 4, 4, 9, 1, -1, 6, 8, 2, 5, 0, 3, 7], 0.014404296875],
    [[-3, -3, -2, -1, -1, 1, -3, -2], 0.03125],
    [[1, 1, 1, 1, 1, -5], 1],
  ])("steps %j have permutation_test's p-value", (steps, p) => {
    expect(signFlipTest(steps)).toBeCloseTo(p, 12);
  });

  test("thousands of steps of several sizes agree with a convolution of binom.pmf", () => {
    const groups = [
      [1, 2050, 1950],
      [2, 790, 720],
      [5, 130, 110],
      [10, 9, 4],
    ];
    const steps = groups.flatMap(([size, up, down]) => [...times(up, size), ...times(down, -size)]);
    expect(signFlipTest(steps)).toBeCloseTo(0.003120857936138063, 12);
  });

  // Kappa by cohen_kappa_score; then kappa and std_kappa by cohens_kappa, with a half added to each cell.
  test.each([
    [[90, 0, 10, 0], 0, 0.0665557404326117, 0.10280917224486283],
    [[45, 5, 10, 40], 0.7, 0.6862745098039216, 0.07167071023489228],
    [[20, 5, 10, 15], 0.4, 0.3846153846153846, 0.12561843203029865],
    [[3, 9, 8, 2], -0.5454545454545454, -0.5, 0.17616181797174735],
    [[12, 0, 0, 8], 1, 0.9059829059829061, 0.09184143208879712],
  ])("kappa of %j", ([true_pass, false_fail, false_pass, true_fail], value, centre, error) => {
    expect(agreementOf({ true_pass, false_fail, false_pass, true_fail }).kappa).toEqual({
      value: expect.closeTo(value, 12),
      interval: [expect.closeTo(centre - 1.96 * error, 12), expect.closeTo(Math.min(1, centre + 1.96 * error), 12)],
    });
    expect(cohenKappa(true_pass, false_pass, false_fail, true_fail).value).toBeCloseTo(value, 12);
  });

  test("critical values are norm.isf's", () => {
    expect(criticalZ(0.4)).toBeCloseTo(0.8416212335729142, 10);
    expect(criticalZ(0.05)).toBeCloseTo(1.9599639845400545, 10);
    expect(criticalZ(0.05 / 3)).toBeCloseTo(2.3939797998185095, 10);
    expect(criticalZ(1e-4)).toBeCloseTo(3.890591886413094, 9);
  });

  test("the Student-t bound is t.interval's", () => {
    expect(meanLowerBound([0.9, 0.8])).toBeCloseTo(0.21468976319126554, 4);
    expect(meanLowerBound([1, 0.8, 0.9, 0.7, 1])).toBeCloseTo(0.7181068215291297, 4);
    expect(meanLowerBound(times(15, [0.6, 0.8]).flat())).toBeCloseTo(0.662021038995444, 4);
    expect([[], [0.4], [0.8, 0.8, 0.8], [0, 1]].map(meanLowerBound)).toEqual([0, 0.4, 0.8, 0]);
  });
});

describe("one run", () => {
  test("repetitions are not new cases", () => {
    const cases = [3, 3, 3, 3, 3, 3, 0, 0].map((passed) => ({ passed, graded: 3 }));
    expect(inPercent(runInterval(cases))).toEqual(["40.9", "92.9"]);
  });

  test("a perfect score has an interval with width", () => {
    expect(inPercent(runInterval(times(20, { passed: 1, graded: 1 })))).toEqual(["83.9", "100.0"]);
    expect(runInterval([{ passed: 0, graded: 0 }])).toEqual([0, 1]);
  });

  test("the interval lies between counting cases and counting trials", () => {
    holds(fc.array(fc.nat(5), { minLength: 1 }), (passes) => {
      const [rate, size] = [mean(passes) / 5, passes.length];
      const width = ([low, high]) => high - low;
      const ours = width(runInterval(passes.map((passed) => ({ passed, graded: 5 }))));
      expect(ours).toBeLessThanOrEqual(width(wilson(rate * size, size)) + 1e-12);
      expect(ours).toBeGreaterThanOrEqual(width(wilson(rate * size * 5, size * 5)) - 1e-12);
    });
  });

  test("pass@k and pass^k draw without replacement", () => {
    expect([1, 2, 3].map((k) => passAtK(3, 1, k))).toEqual([1 / 3, 2 / 3, 1].map((value) => expect.closeTo(value, 12)));
    expect([passAllK(3, 1, 2), passAllK(4, 3, 2), passAtK(3, 0, 3)]).toEqual([0, 0.5, 0]);
    expect([passAtK(3, 1, 4), passAllK(3, 3, 4)]).toEqual([undefined, undefined]);
  });

  test("a bar is met exactly, whatever binary fractions make of it", () => {
    for (let tenths = 1; tenths <= 1000; tenths++) {
      for (const scale of [1, 7, 1000]) {
        expect(meetsBar(tenths * scale, 1000 * scale, tenths / 10)).toBe(true);
        expect(meetsBar(tenths * scale - 1, 1000 * scale, tenths / 10)).toBe(false);
      }
    }
    expect([meetsBar(2, 3, 66.67), meetsBar(2, 3, 66.66), meetsBar(0, 0, 0)]).toEqual([false, true, false]);
  });

  test("percentiles are by nearest rank", () => {
    const hundred = Array.from({ length: 100 }, (_, at) => at + 1);
    expect([0, 0.07, 0.5, 0.95, 1].map((p) => percentile(hundred, p))).toEqual([1, 7, 50, 95, 100]);
    expect([percentile([1, 2, 3], 0.5), percentile([], 0.5)]).toEqual([2, 0]);
  });
});

describe("two runs", () => {
  test("noise is undecided", () => {
    const result = comparePairs(pairs(5, 6, 29));
    expect(result).toMatchObject({ difference: -0.025, p_value: 1, verdict: "undecided" });
    expect(inPercent(result.interval)).toEqual(["-19.2", "14.4"]);
  });

  test("six changed cases are the fewest for a verdict, and more under a correction", () => {
    expect(comparePairs(pairs(5, 0, 0))).toMatchObject({ verdict: "undecided", detectable: null, min_cases: 6 });
    expect(comparePairs(pairs(6, 0, 0)).verdict).toBe("better");
    expect(comparePairs(pairs(0, 6, 994)).verdict).toBe("worse");
    expect(comparePairs(pairs(6, 0, 0), { comparisons: 2 })).toMatchObject({ verdict: "undecided", p_value: 0.0625 });
    expect(comparePairs(pairs(7, 0, 0), { comparisons: 2 }).verdict).toBe("better");
  });

  test("the test and the interval must agree", () => {
    expect(pairedInterval(times(5, 1))[0]).toBeGreaterThan(0);
    expect(comparePairs(pairs(5, 0, 0)).interval[0]).toBe(0);
    const slight = comparePairs(times(8, pairOf([0, ...times(9, 1)], times(10, 1))));
    expect(slight).toMatchObject({ p_value: 2 / 256, verdict: "undecided" });
  });

  test("the p-value is the share of all sign patterns that are as extreme", () => {
    holds(fc.array(fc.integer({ min: -6, max: 6 }), { maxLength: 10 }), (steps) => {
      const sums = steps.reduce((all, step) => all.flatMap((sum) => [sum + step, sum - step]), [0]);
      expect(signFlipTest(steps)).toBeCloseTo(mean(sums.map((sum) => +(Math.abs(sum) >= Math.abs(sums[0])))), 11);
    });
  });

  test("swapping the runs mirrors the result, whose interval holds the difference and fits the verdict", () => {
    const trials = (odds) => fc.array(fc.constantFrom(...odds), { minLength: 1, maxLength: 4 });
    holds(fc.array(fc.tuple(trials([0, 0, 1]), trials([0, 1, 1, 1])), { minLength: 1, size: "medium" }), (cases) => {
      const { difference, interval, verdict, p_value } = comparePairs(cases.map(([a, b]) => pairOf(a, b)));
      expect(comparePairs(cases.map(([a, b]) => pairOf(b, a)))).toMatchObject({
        p_value,
        difference: expect.closeTo(-difference, 10),
        interval: [expect.closeTo(-interval[1], 10), expect.closeTo(-interval[0], 10)],
      });
      expect(interval[0] <= difference && difference <= interval[1]).toBe(true);
      expect(verdict).toBe(interval[0] > 0 ? "better" : interval[1] < 0 ? "worse" : "undecided");
    });
  });

  test("an overwhelming change with many repetitions has a tiny p-value that is not 0", () => {
    expect(signFlipTest(Array.from({ length: 10_000 }, (_, at) => (at % 10) + 1))).toBe(1e-30);
  });
});

describe("stopping early", () => {
  test("a seed fixes the order, and every order is as likely", () => {
    expect(shuffled([1, 2, 3, 4, 5, 6, 7, 8], 42)).toEqual([3, 5, 8, 6, 4, 1, 7, 2]);
    expect(seeded(1)()).not.toBe(seeded(2)());
    const seen = Map.groupBy(times(6000, 0).keys(), (seed) => shuffled(["a", "b", "c"], seed).join(""));
    expect([...seen.values()].map((seeds) => Math.abs(seeds.length - 1000) < 100)).toEqual(times(6, true));
  });

  test("what arithmetic settles is settled at once, and stays so", () => {
    const strict = sequentialTest({ cases: 1000, reps: 2, bar: 100 });
    expect([2, 2, 1, 2].map(strict.add)).toEqual([undefined, undefined, "below", "below"]);
    const half = sequentialTest({ cases: 4, reps: 1, bar: 50 });
    expect([1, 0, 1].map(half.add)).toEqual([undefined, undefined, "above"]);
    expect(sequentialTest({ cases: 9, reps: 1, bar: 0 }).add(0)).toBe("above");
  });

  test("a bar of 100 is never passed with cases left to run", () => {
    expect(stopping(runOf(1000, 1000), 1, 100, 1).calls).toBe(1000);
  });

  test("a clear case takes few calls", () => {
    expect(stopping(runOf(1000, 700), 1, 90, 300).calls).toBeLessThanOrEqual(60);
    expect(stopping(runOf(1000, 980), 1, 90, 300).calls).toBeLessThanOrEqual(130);
  });

  test.each([
    ["just under the bar", runOf(1000, 899), 1, 90],
    ["exactly at the bar", runOf(1000, 900), 1, 90],
    ["on a small suite", runOf(40, 19), 1, 50],
    ["with flaky cases", [...times(100, 5), ...times(60, 4), ...times(30, 2), ...times(10, 0)], 5, 80],
  ])("the verdict is the whole run's 99 times in 100, %s", (_, passes, reps, bar) => {
    expect(stopping(passes, reps, bar, 3000).wrong).toBeLessThanOrEqual(0.01);
  });
});

describe("simulated error rates", () => {
  const shapes = [
    [8, 1],
    [8, 10],
    [20, 3],
    [50, 5],
    [500, 1],
  ];
  const overRates = (cases, reps, figure) =>
    Object.keys(KINDS).map((kind) => mean(RATES.map((rate, seed) => figure({ kind, cases, reps, rate, seed }))));

  test.each(shapes)("%d cases x %d: intervals cover, and equal prompts are seldom called different", (cases, reps) => {
    const worst = (figure) => Math.min(...overRates(cases, reps, figure));
    const change = ({ rate }) => (rate > 0.5 ? -0.2 : 0.2);
    const runs = cases > 50 ? 60 : 100;
    expect(worst((world) => runCoverage(world, runs))).toBeGreaterThanOrEqual(0.92);
    expect(worst((world) => pairedRates(world, runs, { change: change(world) }).covered)).toBeGreaterThanOrEqual(0.93);
    expect(1 - worst((world) => 1 - pairedRates(world, runs, { change: 0 }).decided)).toBeLessThanOrEqual(0.05);
  });

  test("counting each trial as a case would not cover", () => {
    expect(runCoverage({ kind: "steady", cases: 20, reps: 10, rate: 0.7, seed: 1 }, 500, true)).toBeLessThan(0.6);
  });

  test("unequal repetitions raise no false alarms", () => {
    const world = { kind: "alike", cases: 100, reps: 1, rate: 0.85, seed: 1 };
    expect(pairedRates(world, 3000, { change: 0, repsB: 10 }).decided).toBeLessThanOrEqual(0.05);
  });

  test.each([8, 40, 200])("the detectable change of %d cases is found about four times in five", (cases) => {
    const change = -detectableChange(times(cases, 0));
    const { decided } = pairedRates({ kind: "alike", cases, reps: 1, rate: 1, seed: 1 }, 1000, { change });
    expect(Math.abs(decided - 0.8)).toBeLessThan(0.05);
  });

  test("kappa's interval covers, even for a judge that is nearly always right", () => {
    expect(kappaCoverage(50, 0.7, 0.9, 0.8, 1000)).toBeGreaterThanOrEqual(0.92);
    expect(kappaCoverage(30, 0.5, 0.99, 0.97, 1000)).toBeGreaterThanOrEqual(0.92);
  });
});

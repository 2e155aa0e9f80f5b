import { countIn, sum } from "../../lib/collections.ts";
import type { Interval } from "./interval.ts";
import { criticalZ, leastWhere } from "./normal.ts";
import { signFlipTest } from "./sign-flip.ts";

/** One case in two runs. */
export interface Pair {
  /** B's rate minus A's. */
  difference: number;
  /**
   * B's passes minus A's, over as many trials of each. Only then is either sign as likely for equal runs, which the
   * exact test needs.
   */
  step: number;
}

/** Pairs a case's graded trials, each 1 for a pass and 0 for a fail. Both runs have at least one. */
export function pairOf(a: readonly number[], b: readonly number[]): Pair {
  let step = 0;
  for (let rep = Math.min(a.length, b.length) - 1; rep >= 0; rep--) step += b[rep]! - a[rep]!;
  return { difference: sum(b) / b.length - sum(a) / a.length, step };
}

export type PairedVerdict = "better" | "worse" | "undecided";

/** B against A. Differences are fractions: 0.1 is ten points. */
export interface Paired {
  /** The mean over cases of B's rate minus A's. */
  difference: number;
  /** It leaves out 0 exactly when the verdict is better or worse. */
  interval: Interval;
  /** Corrected for the number of comparisons. */
  p_value: number;
  verdict: PairedVerdict;
  /** The true change that a suite of this size and noise finds four times in five; null if it is too small for any. */
  detectable: number | null;
  /** The fewest changed cases that can give a verdict. */
  min_cases: number;
}

export interface PairedOptions {
  /** How often equal runs may be called different; 0.05 by default. */
  alpha?: number;
  /** How many comparisons share that risk. Each takes an equal part (Bonferroni), so their intervals hold together. */
  comparisons?: number;
}

/** Compares two runs case by case. It says better or worse only where the exact test and the interval agree. */
export function comparePairs(pairs: readonly Pair[], { alpha = 0.05, comparisons = 1 }: PairedOptions = {}): Paired {
  const level = alpha / comparisons;
  // However many cases there are, they differ by only a few amounts.
  const counts = { differences: new Map<number, number>(), steps: new Map<number, number>() };
  for (const { difference, step } of pairs) {
    countIn(counts.differences, difference);
    countIn(counts.steps, step);
  }
  const [differences, steps] = [repeated(counts.differences), repeated(counts.steps)];
  const p_value = Math.min(1, signFlipTest(steps) * comparisons);
  const [low, high] = pairedInterval(differences, level);
  const lean = p_value <= alpha ? total(steps) : 0;
  const verdict = lean > 0 && low > 0 ? "better" : lean < 0 && high < 0 ? "worse" : "undecided";
  return {
    // Rounded, so that thirds and tenths that cancel give 0.
    difference: Number((total(differences) / pairs.length).toFixed(12)) || 0,
    interval: verdict === "undecided" ? [Math.min(low, 0), Math.max(high, 0)] : [low, high],
    p_value,
    verdict,
    detectable: detectableChange(differences, level),
    min_cases: minCases(level),
  };
}

/** Whether a comparison of so many cases could ever say `worse`: it is tried with every case going from pass to fail. */
export function canBeWorse(cases: number, options?: PairedOptions): boolean {
  const fallen = Array.from({ length: Math.min(cases, 200) }, () => pairOf([1], [0]));
  return comparePairs(fallen, options).verdict === "worse";
}

/**
 * The interval of a mean difference, with one case that wholly rose and one that wholly fell added, so that a small
 * or level suite never gives a narrow one. At one repetition this is Bonett and Price's adjusted Wald interval.
 */
export function pairedInterval(differences: Numbers, alpha = 0.05): Interval {
  const { mean, variance } = moments(differences, [1, -1]);
  const half = criticalZ(alpha) * Math.sqrt(variance / (differences.length + 2));
  return [Math.max(-1, mean - half), Math.min(1, mean + half)];
}

/** The share of cases that must truly turn, on top of the noise seen, for a verdict four times in five. */
export function detectableChange(differences: Numbers, alpha = 0.05): number | null {
  const [size, fewest] = [differences.length, minCases(alpha)];
  if (size < fewest) return null;
  const noise = moments(differences).variance;
  const [zAlpha, zPower] = [criticalZ(alpha), criticalZ(0.4)];
  const found = (change: number): boolean => {
    // The usual power formula for paired rates. It is too hopeful on small suites, where enough cases must also turn.
    const spread = noise + change;
    if (change * Math.sqrt(size) < zAlpha * Math.sqrt(spread) + zPower * Math.sqrt(spread - change ** 2)) return false;
    let tooFew = 0;
    for (let turned = 0, chance = (1 - change) ** size; turned < fewest; turned++) {
      tooFew += chance;
      chance *= ((size - turned) / (turned + 1)) * (change / (1 - change));
    }
    return tooFew <= 0.2;
  };
  return leastWhere(found, 0, 1);
}

/** With n changed cases, the least p-value is 2 / 2^n. */
function minCases(alpha: number): number {
  return Math.ceil(Math.log2(2 / alpha));
}

type Numbers = Iterable<number> & { length: number };

/** Each number as often as it was counted. */
const repeated = (counts: Map<number, number>): Numbers => ({
  length: sum([...counts.values()]),
  *[Symbol.iterator]() {
    for (const [value, times] of counts) for (let at = 0; at < times; at++) yield value;
  },
});

function total(values: Numbers, part = (value: number) => value): number {
  let all = 0;
  for (const value of values) all += part(value);
  return all;
}

function moments(values: Numbers, more: number[] = []): { mean: number; variance: number } {
  const count = values.length + more.length;
  const mean = (total(values) + total(more)) / count;
  const squared = (value: number): number => (value - mean) ** 2;
  return { mean, variance: (total(values, squared) + total(more, squared)) / count };
}

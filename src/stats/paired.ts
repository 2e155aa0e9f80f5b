import type { Count, Interval } from "./interval.ts";
import { criticalZ, leastWhere } from "./normal.ts";
import { signFlipTest } from "./sign-flip.ts";

/** One case in two runs. Both sides have a graded trial. */
export interface Pair {
  a: Count;
  b: Count;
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
  const differences = pairs.map(({ a, b }) => (b.passed * a.graded - a.passed * b.graded) / (a.graded * b.graded));
  const unit = commonUnit(pairs);
  // Rounding treats both signs alike, so the test stays exact even where a difference is no whole number of units.
  const steps = differences.map((value) => Math.sign(value) * Math.round(Math.abs(value) * unit));
  const whole = differences.every((value, at) => value === steps[at]! / unit);
  const difference = (whole ? sum(steps) / (unit * pairs.length) : sum(differences) / pairs.length) || 0;
  const p_value = Math.min(1, signFlipTest(steps) * comparisons);
  const [low, high] = pairedInterval(differences, level);
  const verdict = p_value > alpha ? "undecided" : low > 0 ? "better" : high < 0 ? "worse" : "undecided";
  return {
    difference,
    interval: verdict === "undecided" ? [Math.min(low, 0), Math.max(high, 0)] : [low, high],
    p_value,
    verdict,
    detectable: detectableChange(differences, level),
    min_cases: minCases(level),
  };
}

/**
 * The interval of a mean difference, with one case that wholly rose and one that wholly fell added, so that a small
 * or level suite never gives a narrow one. At one repetition this is Bonett and Price's adjusted Wald interval.
 */
export function pairedInterval(differences: readonly number[], alpha = 0.05): Interval {
  const { mean, variance } = moments([...differences, 1, -1]);
  const half = criticalZ(alpha) * Math.sqrt(variance / (differences.length + 2));
  return [Math.max(-1, mean - half), Math.min(1, mean + half)];
}

/** The share of cases that must truly turn, on top of the noise seen, for a verdict four times in five. */
export function detectableChange(differences: readonly number[], alpha = 0.05): number | null {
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

/** Steps per whole case, in which each difference is a whole number. Awkward pairs of counts get a coarser one. */
function commonUnit(pairs: readonly Pair[]): number {
  let [repsA, repsB] = [1, 1];
  for (const { a, b } of pairs) [repsA, repsB] = [Math.max(repsA, a.graded), Math.max(repsB, b.graded)];
  const most = Math.max(repsA, repsB);
  let unit = most;
  while ((unit % repsA || unit % repsB) && unit < 1000) unit += most;
  return unit;
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

function moments(values: readonly number[]): { mean: number; variance: number } {
  const mean = sum(values) / values.length;
  return { mean, variance: values.reduce((total, value) => total + (value - mean) ** 2, 0) / values.length };
}

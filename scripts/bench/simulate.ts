// Seeded simulations of the statistics. The tests run them small, and stats.bench.ts large.
import { agreementOf, cohenKappa } from "../../src/analysis/stats/agreement.ts";
import { type Count, meetsBar, runInterval, wilson } from "../../src/analysis/stats/interval.ts";
import { comparePairs, type Pair, type PairedOptions, pairOf } from "../../src/analysis/stats/paired.ts";
import { seeded, shuffled } from "../../src/analysis/stats/random.ts";
import { sequentialTest } from "../../src/analysis/stats/sequential.ts";

/**
 * How far cases differ, as the share that always pass or always fail; the others pass by chance at the suite's rate.
 * In a `graded` suite each case has a chance of its own, anywhere from 0 to 1.
 */
export const KINDS = { alike: 0, mixed: 0.5, steady: 0.9, graded: undefined } as const;
export type Kind = keyof typeof KINDS;

export const RATES: number[] = Array.from({ length: 19 }, (_, step) => (step + 1) / 20);

export interface World {
  kind: Kind;
  cases: number;
  reps: number;
  /** The mean chance of a pass, over all the cases that the suite could have drawn. */
  rate: number;
  seed: number;
}

function drawChance(random: () => number, kind: Kind, rate: number): number {
  const fixed = KINDS[kind];
  // Beta(a, 1) has the mean a / (a + 1).
  if (fixed === undefined) return random() ** ((1 - rate) / rate);
  return random() < fixed ? Number(random() < rate) : rate;
}

function drawTrials(random: () => number, chance: number, reps: number): number[] {
  const trials: number[] = [];
  while (trials.length < reps) trials.push(Number(random() < chance));
  return trials;
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

function share(runs: number, happens: () => boolean): number {
  let times = 0;
  for (let run = 0; run < runs; run++) if (happens()) times++;
  return times / runs;
}

/** How often the run interval holds the true rate; with `naive`, the one that counts each trial as a case. */
export function runCoverage({ kind, cases, reps, rate, seed }: World, runs: number, naive = false): number {
  const random = seeded(seed);
  return share(runs, () => {
    const counts: Count[] = [];
    while (counts.length < cases)
      counts.push({ passed: sum(drawTrials(random, drawChance(random, kind, rate), reps)), graded: reps });
    const [low, high] = naive ? wilson(sum(counts.map((count) => count.passed)), cases * reps) : runInterval(counts);
    return low <= rate && rate <= high;
  });
}

export interface Change extends PairedOptions {
  /** B's true rate minus A's. It comes about by some cases turning to always pass, or to always fail. */
  change: number;
  /** B's repetitions, where they are not A's. */
  repsB?: number;
}

/** Over many pairs of runs: how often the interval holds the true change, and how often there is a verdict. */
export function pairedRates(world: World, runs: number, options: Change): { covered: number; decided: number } {
  const { kind, cases, reps, rate } = world;
  const { change, repsB = reps } = options;
  const random = seeded(world.seed);
  const turning = Math.abs(change) / (change > 0 ? 1 - rate : rate);
  let decided = 0;
  const covered = share(runs, () => {
    const pairs: Pair[] = [];
    while (pairs.length < cases) {
      const chance = drawChance(random, kind, rate);
      const after = random() < turning ? Number(change > 0) : chance;
      pairs.push(pairOf(drawTrials(random, chance, reps), drawTrials(random, after, repsB)));
    }
    const { interval, verdict } = comparePairs(pairs, options);
    if (verdict !== "undecided") decided++;
    return interval[0] <= change && change <= interval[1];
  });
  return { covered, decided: decided / runs };
}

/** Draws a fixed run in many orders: the median calls made, and how often the verdict is not the whole run's. */
export function stopping(passes: number[], reps: number, bar: number, runs: number): { calls: number; wrong: number } {
  const truth = meetsBar(sum(passes), passes.length * reps, bar) ? "above" : "below";
  const calls: number[] = [];
  const wrong = share(runs, () => {
    const test = sequentialTest({ cases: passes.length, reps, bar });
    let side: string | undefined;
    const last = shuffled(passes, calls.length).findIndex((passed) => (side = test.add(passed)));
    calls.push((last + 1) * reps);
    return side !== truth;
  });
  return { calls: calls.sort((a, b) => a - b)[runs >> 1]!, wrong };
}

/** The passes of each case, in a run where `passing` cases pass every repetition and the rest none. */
export function runOf(cases: number, passing: number, reps = 1): number[] {
  return Array.from({ length: cases }, (_, at) => (at < passing ? reps : 0));
}

/** How often kappa's interval holds the truth, over label sets that have both a pass and a fail. */
export function kappaCoverage(size: number, passing: number, truePass: number, trueFail: number, runs: number): number {
  const random = seeded(size + runs);
  const failing = 1 - passing;
  const truth = cohenKappa(passing * truePass, passing * (1 - truePass), failing * (1 - trueFail), failing * trueFail);
  return share(runs, () => {
    for (;;) {
      const table = { true_pass: 0, false_fail: 0, false_pass: 0, true_fail: 0 };
      for (let row = 0; row < size; row++) {
        if (random() < passing) table[random() < truePass ? "true_pass" : "false_fail"]++;
        else table[random() < trueFail ? "true_fail" : "false_pass"]++;
      }
      const { kappa } = agreementOf(table);
      if (kappa) return kappa.interval[0] <= truth.value && truth.value <= kappa.interval[1];
    }
  });
}

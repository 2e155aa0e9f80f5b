import { passesNeeded } from "./interval.ts";

/** The most often that a settled verdict can differ from the whole run's. It leaves room under the promised 1%. */
const RISK = 0.008;

/** The share of its wealth that each gambler stakes. Bold ones win a clear case soon, and timid ones a close one. */
const STAKES = [0.01, 0.03, 0.07, 0.13, 0.2, 0.3, 0.45, 0.6, 0.75, 0.85, 0.93, 0.99];

export type Side = "above" | "below";

export interface SequentialTest {
  /** Takes how many repetitions of the next case passed. Gives the verdict once it is settled, and ever after. */
  add(passedReps: number): Side | undefined;
}

/**
 * Settles whether a whole run would meet its bar (`above`) or miss it, from whole cases drawn in random order.
 *
 * Gamblers bet against each verdict, at odds that are fair if it only just holds for the cases not yet drawn. Against
 * a true verdict their wealth is a supermartingale, so by Ville's inequality the chance that it ever grows by 1 / RISK
 * is at most RISK, however often we look.
 */
export function sequentialTest({ cases, reps, bar }: { cases: number; reps: number; bar: number }): SequentialTest {
  let left = cases * reps;
  // The passes that would settle it one way, and the failures that would settle it the other.
  let passes = passesNeeded(left, bar);
  let failures = left - passes + 1;
  const [forAbove, forBelow] = [gamblers(), gamblers()];
  let side: Side | undefined;
  return {
    add(passed) {
      if (side) return side;
      // A bar of 100 is a claim about every case, which no sample can make.
      const above = bar < 100 && forAbove(passed / reps, (passes - 1) / left);
      const below = forBelow(1 - passed / reps, (failures - 1) / left);
      left -= reps;
      passes -= passed;
      failures -= reps - passed;
      if (passes <= 0 || failures <= 0) side = passes <= 0 ? "above" : "below";
      else if (above || below) side = above ? "above" : "below";
      return side;
    },
  };
}

/** Bets that each share seen will exceed the most it could average otherwise. True once they have won enough. */
function gamblers(): (seen: number, most: number) => boolean {
  const wealth = STAKES.map(() => 1);
  return (seen, most) => {
    if (most <= 0) return false;
    let total = 0;
    for (let at = 0; at < STAKES.length; at++) total += wealth[at]! *= 1 + STAKES[at]! * (seen / most - 1);
    return total / STAKES.length >= 1 / RISK;
  };
}

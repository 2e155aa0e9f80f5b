import type { CheckOptions } from "../core/types.ts";
import type { CheckResult } from "./types.ts";

/** Whether a score is at a bar, forgiving the error of sums such as 0.7 + 0.1. */
export const reaches = (score: number, bar: number): boolean => score >= bar - 1e-9;

export const rounded = (score: number): number => Math.round(score * 1e4) / 1e4;

/** What a trial or a turn adds to a mean. One that a required check failed earns nothing, however high its score. */
export function earned({ passed, score }: Pick<CheckResult, "passed" | "score">, threshold = 1): number {
  return !passed && reaches(score ?? 0, threshold) ? 0 : (score ?? Number(passed));
}

export interface Combined {
  /** Whether the results so far are enough to know that the whole fails. */
  failed: boolean;
  /** Whether a required check failed. */
  decisive: boolean;
  /** Results without a verdict count as full marks, so that this is the best that the whole could still get. */
  score: number;
  /** The first result without a verdict; a crash comes before a skip. */
  open?: CheckResult;
}

/** The one rule for a case, a group and a rubric: all must hold, or the weighted mean must reach the threshold. */
export function combine(options: CheckOptions[], results: CheckResult[], threshold?: number): Combined {
  let [sum, total, missed, decisive] = [0, 0, false, false];
  let open: CheckResult | undefined;
  for (let at = 0; at < results.length; at++) {
    const result = results[at]!;
    const weight = result.left_out ? 0 : (options[at]!.weight ?? 1);
    sum += weight * (result.score ?? 1);
    total += weight;
    if (result.passed === null && (!open || (open.skipped && !result.skipped))) open = result;
    if (weight && (result.passed === false || result.failed)) missed = true;
    if (result.decisive) decisive = true;
  }
  // With nothing weighed, no check has failed, but no threshold is reached either.
  const score = total ? sum / total : +(threshold === undefined);
  return { failed: decisive || (threshold === undefined ? missed : !reaches(score, threshold)), decisive, score, open };
}

import type { CheckOptions } from "../core/types.ts";
import type { CheckResult } from "./types.ts";

/** Whether a score is at a bar, forgiving the error of sums such as 0.7 + 0.1. */
export const reaches = (score: number, bar: number): boolean => score >= bar - 1e-9;

export const rounded = (score: number): number => Math.round(score * 1e4) / 1e4;

/** What a trial or a turn adds to a mean. One that a required check failed earns nothing, however high its score. */
export function earned({ passed, score }: Pick<CheckResult, "passed" | "score">, threshold = 1): number {
  return !passed && reaches(score ?? 0, threshold) ? 0 : (score ?? Number(passed));
}

/** Some results as one. */
export interface Combined extends Pick<CheckResult, "passed" | "code" | "error" | "required"> {
  /** Results without a verdict count as full marks, so that this is the best that the whole could still get. */
  score: number;
}

/** The one rule for a case, a group and a rubric: all must hold, or the weighted mean must reach the threshold. */
export function combine(options: CheckOptions[], results: CheckResult[], threshold?: number): Combined {
  let [sum, total, missed, required] = [0, 0, false, false];
  let open: CheckResult | undefined;
  for (let at = 0; at < results.length; at++) {
    const result = results[at]!;
    const weight = result.code === "optional" ? 0 : (options[at]!.weight ?? 1);
    sum += weight * (result.score ?? 1);
    total += weight;
    // A fault says more than a skip.
    if (result.passed === null && (!open || (!open.error && result.error))) open = result;
    if (weight && (result.passed === false || result.code === "fails_anyway")) missed = true;
    if (result.required) required = true;
  }
  // With nothing weighed, no check has failed, but no threshold is reached either.
  const score = total ? sum / total : +(threshold === undefined);
  const fails = required || (threshold === undefined ? missed : !reaches(score, threshold));
  if (!open) return { passed: !fails, score, required };
  return { passed: null, code: fails ? "fails_anyway" : openCode(open), error: open.error, score, required };
}

/** Why a result has no verdict, leaving aside whether it fails anyway. */
export function openCode({ code, error }: Pick<CheckResult, "code" | "error">): CheckResult["code"] {
  if (code !== "fails_anyway") return code;
  return error ? "crashed" : "skipped";
}

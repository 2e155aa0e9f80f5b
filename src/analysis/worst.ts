import type { Outcome } from "../store/types.ts";

/** The one verdict of several: an error outranks a failure. */
export function worst(verdicts: Outcome[]): Outcome {
  return verdicts.includes("error") ? "error" : verdicts.includes("fail") ? "fail" : "pass";
}

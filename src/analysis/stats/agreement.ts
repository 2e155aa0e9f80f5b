import { type Interval, wilson } from "./interval.ts";

/** How a judge's verdicts fell on labelled replies. A false pass is a reply labelled fail that it passed. */
export interface Confusion {
  true_pass: number;
  false_fail: number;
  false_pass: number;
  true_fail: number;
}

/** A figure with its 95% interval; null where the labels cannot give it. */
export type Estimate = { value: number; interval: Interval } | null;

export interface Agreement {
  /** Of the replies labelled pass, the share that the judge passed; and likewise for fail. */
  true_pass_rate: Estimate;
  true_fail_rate: Estimate;
  /** Cohen's kappa: 1 is full agreement, and 0 is what chance would give. */
  kappa: Estimate;
}

export function agreementOf({ true_pass, false_fail, false_pass, true_fail }: Confusion): Agreement {
  const rate = (right: number, wrong: number): Estimate =>
    right + wrong ? { value: right / (right + wrong), interval: wilson(right, right + wrong) } : null;
  const [true_pass_rate, true_fail_rate] = [rate(true_pass, false_fail), rate(true_fail, false_pass)];
  // With labels of one kind, kappa is 0 or undefined whatever the judge does.
  if (!true_pass_rate || !true_fail_rate) return { true_pass_rate, true_fail_rate, kappa: null };
  const { value } = cohenKappa(true_pass, false_fail, false_pass, true_fail);
  // The plain interval has no width for a judge that is always right or passes everything, so each cell gains a half.
  const padded = cohenKappa(true_pass + 0.5, false_fail + 0.5, false_pass + 0.5, true_fail + 0.5);
  const [low, high] = [padded.value - 1.96 * padded.error, padded.value + 1.96 * padded.error];
  const interval: Interval = [Math.max(-1, Math.min(value, low)), Math.min(1, Math.max(value, high))];
  return { true_pass_rate, true_fail_rate, kappa: { value, interval } };
}

/** Kappa of the table [[a, b], [c, d]], with its large-sample standard error (Fleiss, Cohen and Everitt's). */
export function cohenKappa(a: number, b: number, c: number, d: number): { value: number; error: number } {
  const total = a + b + c + d;
  const room = (a + b) * (b + d) + (a + c) * (c + d);
  const value = (2 * (a * d - b * c)) / room;
  const [row, column, beyond] = [(a + b) / total, (a + c) / total, room / total ** 2];
  const agreeing = a * (1 - (row + column) * (1 - value)) ** 2 + d * (1 - (2 - row - column) * (1 - value)) ** 2;
  const differing = (1 - value) ** 2 * (b * (column + 1 - row) ** 2 + c * (1 - column + row) ** 2);
  const spread = (agreeing + differing) / total - (value - (1 - beyond) * (1 - value)) ** 2;
  return { value, error: Math.sqrt(Math.max(0, spread) / total) / beyond };
}

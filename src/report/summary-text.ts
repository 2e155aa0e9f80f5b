import { sum } from "../lib/collections.ts";
import { count, percent, thousands } from "../lib/text.ts";
import type { Gate, Summary } from "../store/types.ts";
import { range } from "./style.ts";

// A run's totals in words, the same in every report.

/** More than this is for the run folder and the HTML report to show. */
export const MOST_LISTED = 25;
export const VERDICT_WORDS = { pass: "PASS", fail: "FAIL", error: "NO VERDICT" };
export const SELF_JUDGED = "judged by the model under test; --judge MODEL names another";

export type Spend = Pick<Summary, "input_tokens" | "output_tokens">;

export const tokensText = (spend: Spend): string =>
  `${thousands(spend.input_tokens)} in, ${thousands(spend.output_tokens)} out`;

/** `timeout 2, crash 1` */
export const counted = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .map(([name, times]) => `${name} ${thousands(times)}`)
    .join(", ");

export const total = (counts: Record<string, number>): number => sum(Object.values(counts));

/** `18 of 24 passed, 75.0% (95% interval 40.9%-92.9%)`. A sample that stopped early has no plain interval. */
export function headline({ passed, graded, rate, interval, settled, planned }: Summary): string {
  if (rate === null) return planned ? "nothing was graded" : "no case falls in this shard";
  const passes = `${thousands(passed)} of ${thousands(graded)} passed`;
  return settled ? `${passes}, then stopped early` : `${passes}, ${percent(rate)} (95% interval ${range(interval)})`;
}

export function gateText({ kind, name, bar, passed, graded, held }: Gate): string {
  const subject = kind === "rate" ? "the rate" : `${kind} ${name}`;
  return `${subject}, ${thousands(passed)} of ${thousands(graded)}, ${held ? "meets" : "is under"} the bar of ${bar}%`;
}

/** Why a run has the verdict that it has. Empty for a run that only measures. */
export function verdictLines(summary: Summary): string[] {
  const { verdict, complete, settled, gates, stopped } = summary;
  const { stopped: cut = 0, ...errors } = summary.errors;
  if (verdict === "error") {
    const causes = [
      (!complete || cut > 0) &&
        `incomplete, with ${thousands(summary.trials - cut)} of ${count(summary.planned, "trial")} done`,
      cut > 0 && `${count(cut, "trial")} stopped midway`,
      total(errors) > 0 && `${count(total(errors), "trial")} errored`,
    ].filter(Boolean);
    return [`NO VERDICT: ${causes.join("; ")}${stopped ? `${causes.length ? ": " : ""}${stopped}` : ""}`];
  }
  if (settled) {
    const side = settled.above ? "PASS: the whole run would meet" : "FAIL: the whole run would be under";
    return [
      `${side} the bar of ${gates[0]!.bar}%; settled after ${count(settled.cases, "case")}, which saved ${count(settled.saved, "call")}`,
    ];
  }
  const shown = gates.filter((gate) => verdict === "pass" || !gate.held).slice(0, MOST_LISTED);
  return shown.map((gate) => `${gate.held ? "PASS" : "FAIL"}: ${gateText(gate)}`);
}

/**
 * A row for each expected label: its name, a count for each of `answers`, recall and precision. With more labels than
 * `most` the grid would be too wide to read, and there are no `answers`.
 */
export function confusionCells(
  confusion: NonNullable<Summary["confusion"]>,
  most = 8,
): { answers: string[]; rows: string[][] } {
  const { labels, matrix, precision, recall } = confusion;
  const other = matrix.some((row) => row.at(-1)) ? ["(other)"] : [];
  const answers = labels.length > most ? [] : [...labels, ...other];
  const rows = labels.map((label, at) => {
    const shares = [recall[at], precision[at]].map((share) => (typeof share === "number" ? percent(share) : "-"));
    return [label, ...matrix[at]!.slice(0, answers.length).map(thousands), ...shares];
  });
  return { answers, rows };
}

import type { Comparison } from "../analysis/compare-types.ts";
import { percent, printable } from "../lib/text.ts";
import type { RunResult } from "../store/types.ts";
import { points } from "./compare-text.ts";
import { verdictWord } from "./contents.ts";
import { columns, dollars, millis, range, section } from "./style.ts";

/** Runs of one suite on several models or prompts, each later one held against the first. */
export interface Matrix {
  runs: RunResult[];
  /** Entry i is for `runs[i + 1]`. */
  against: (Comparison | { refusal: string })[];
}

/** The table's cells, its head first. */
export function matrixCells({ runs, against }: Matrix): string[][] {
  const prompts = new Set(runs.map((run) => run.info.prompt_file)).size > 1;
  const gated = runs.some((run) => run.summary.gates.length || run.summary.verdict !== "pass");
  const rows = runs.map(({ info, summary }, at) => ({
    target: info.model,
    ...(prompts && { prompt: info.prompt_file ?? "-" }),
    rate: summary.rate === null || summary.settled ? "-" : percent(summary.rate),
    "95% interval": summary.rate === null || summary.settled ? "-" : range(summary.interval),
    cost: dollars(summary.cost),
    "latency p50": summary.latency_p50_ms ? millis(summary.latency_p50_ms) : "-",
    ...(gated && { gate: verdictWord({ verdict: summary.verdict, runs: [runs[at]!] }) }),
    "against the first": at ? verdictCell(against[at - 1]!) : "",
  }));
  return [Object.keys(rows[0]!), ...rows.map(Object.values)];
}

export function verdictCell(comparison: Matrix["against"][number]): string {
  if ("refusal" in comparison) return "not compared";
  const { outcome, verdict, difference, interval } = comparison;
  return outcome === "error"
    ? "no verdict"
    : `${verdict}, ${points(difference!)} (${interval.map(points).join(" to ")})`;
}

export const matrixCaption = ({ against }: Matrix): string =>
  `differences in points${against.length > 1 ? `, corrected for ${against.length} comparisons` : ""}`;

export function renderMatrix(matrix: Matrix): string {
  const title = `${printable(matrix.runs[0]!.info.name)}: ${matrixCaption(matrix)}`;
  return section(title, columns(matrixCells(matrix))).join("\n");
}

import { percent, printable } from "../base/text.ts";
import type { RunResult } from "../run/types.ts";
import { points } from "./compare-text.ts";
import type { Comparison } from "./compare-types.ts";
import { runWord } from "./contents.ts";
import { columns, dollars, millis, range } from "./style.ts";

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
  const rows = runs.map(({ info, summary }, at) => [
    info.model,
    prompts && info.prompt_file!,
    summary.rate === null || summary.settled ? "-" : percent(summary.rate),
    summary.rate === null || summary.settled ? "-" : range(summary.interval),
    dollars(summary.cost),
    summary.latency_p50_ms ? millis(summary.latency_p50_ms) : "-",
    gated && runWord(runs[at]!),
    at ? verdictCell(against[at - 1]!) : "",
  ]);
  const head = [
    "target",
    prompts && "prompt",
    "rate",
    "95% interval",
    "cost",
    "latency p50",
    gated && "gate",
    "against the first",
  ];
  return [head, ...rows].map((row) => row.filter((cell) => cell !== false));
}

function verdictCell(comparison: Matrix["against"][number]): string {
  if ("refusal" in comparison) return "not compared";
  const { outcome, verdict, difference, interval } = comparison;
  return outcome === "error"
    ? "no verdict"
    : `${verdict}, ${points(difference!)} (${interval.map(points).join(" to ")})`;
}

export function renderMatrix(matrix: Matrix): string {
  const { runs, against } = matrix;
  const corrected = against.length > 1 ? `, corrected for ${against.length} comparisons` : "";
  return [
    `${printable(runs[0]!.info.name)}: differences in points${corrected}`,
    ...columns(matrixCells(matrix)).map((line) => `  ${line}`),
  ].join("\n");
}

import { displayPath } from "../base/files.ts";
import type { Evaluation } from "../evaluate/index.ts";
import { renderRuns } from "../report/listing.ts";
import type { Style } from "../report/style.ts";
import type { Summary } from "../run/types.ts";
import { EXIT } from "./command.ts";
import { print, printJson, wantsColour, widthOf } from "./output.ts";

const CODES = { pass: EXIT.ok, fail: EXIT.gate, error: EXIT.noVerdict };

export function exitFor(verdict: Summary["verdict"]): number {
  return CODES[verdict];
}

export function terminalStyle(): Style {
  return { colour: wantsColour(), width: widthOf(1) };
}

/** Prints what a command's runs came to. */
export async function showEvaluation(evaluation: Evaluation, args: { json: boolean }): Promise<void> {
  const { runs, comparisons, matrices } = evaluation;
  if (args.json) return printJson(asJson(evaluation));
  await renderRuns(runs, terminalStyle(), print);
  for (const matrix of matrices ?? []) print(`\n${(await import("../report/matrix.ts")).renderMatrix(matrix)}`);
  for (const comparison of comparisons ?? [])
    print(`\n${(await import("../report/compare-text.ts")).comparisonText(comparison)}`);
}

/** One run is its summary, and several are a list of them. Either way `verdict` is the one behind the exit code. */
function asJson({ verdict, runs, comparisons, matrices = [] }: Evaluation): unknown {
  const against = new Map(
    matrices.flatMap((matrix) => matrix.against.map((one, at) => [matrix.runs[at + 1], one] as const)),
  );
  const summaries = runs.map((run, at) => ({
    ...run.summary,
    folder: displayPath(run.folder),
    prompt: run.info.prompt_file,
    comparison: comparisons?.[at],
    against_first: against.get(run),
  }));
  return summaries.length === 1 ? { ...summaries[0], verdict } : { verdict, runs: summaries };
}

import { resolve } from "node:path";
import { displayPath, kindAt } from "../base/files.ts";
import type { Evaluation } from "../evaluate/index.ts";
import { findRun } from "../run/store.ts";
import { renderRuns } from "../report/listing.ts";
import type { Style } from "../report/style.ts";
import type { Run, Summary } from "../run/types.ts";
import { configFrom, EXIT, type settingsFlags, type Values } from "./command.ts";
import { print, printJson, wantsColour, widthOf } from "./output.ts";
import type { Reporting } from "./report-flags.ts";

const CODES = { pass: EXIT.ok, fail: EXIT.gate, error: EXIT.noVerdict };

export function exitFor(verdict: Summary["verdict"]): number {
  return CODES[verdict];
}

export function terminalStyle(): Style {
  return { colour: wantsColour(), width: widthOf(1) };
}

/** Opens RUN arguments. Run folders stand alone, so settings are read only to find one that is not named by its path. */
export async function findRuns(names: string[], args: Values<typeof settingsFlags>): Promise<Run[]> {
  const byPath = names.every((name) => name !== "last" && kindAt(name));
  const config = byPath ? undefined : await (await import("../settings/load.ts")).loadConfig(configFrom(args));
  const output = config ? resolve(config.cwd, config.settings.run.output) : ".";
  return Promise.all(names.map((name) => findRun(name, { output })));
}

/** Prints what a command's runs came to. */
export async function showEvaluation(evaluation: Evaluation, args: { json: boolean } & Reporting): Promise<void> {
  const { runs, comparisons, matrices } = evaluation;
  args.keep?.(evaluation);
  if (args.quiet) return;
  if (args.json) return printJson(asJson(evaluation));
  await renderRuns(runs, terminalStyle(), print, evaluation.verdict);
  for (const matrix of matrices ?? []) print(`\n${(await import("../report/matrix.ts")).renderMatrix(matrix)}`);
  for (const comparison of comparisons ?? [])
    print(`\n${(await import("../report/compare-text.ts")).comparisonText(comparison)}`);
}

/** One run is its summary, and several are a list of them. Either way `verdict` is the one behind the exit code. */
function asJson({ verdict, runs, comparisons, matrices = [] }: Evaluation): unknown {
  const against = new Map(
    matrices.flatMap((matrix) => matrix.against.map((one, at) => [matrix.runs[at + 1], one] as const)),
  );
  const summaries = runs.map((run) => ({
    ...run.summary,
    folder: displayPath(run.folder),
    prompt: run.info.prompt_file,
    comparison: comparisons?.find(({ b }) => resolve(b.folder) === run.folder),
    against_first: against.get(run),
  }));
  return summaries.length === 1 ? { ...summaries[0], verdict } : { verdict, runs: summaries };
}

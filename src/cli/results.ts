import { displayPath } from "../base/files.ts";
import { renderRuns } from "../report/listing.ts";
import type { Style } from "../report/style.ts";
import type { RunResult, Summary } from "../run/types.ts";
import { EXIT } from "./command.ts";
import { print, printJson, wantsColour, widthOf } from "./output.ts";

const CODES = { pass: EXIT.ok, fail: EXIT.gate, error: EXIT.noVerdict };

export function exitFor(verdict: Summary["verdict"]): number {
  return CODES[verdict];
}

export function terminalStyle(): Style {
  return { colour: wantsColour(), width: widthOf(1) };
}

/** As JSON, one run is its summary and several are a list of them. Either way `verdict` is the command's own. */
export async function printRuns(
  runs: RunResult[],
  json: boolean,
  more: { verdict: Summary["verdict"] },
): Promise<void> {
  if (!json) return renderRuns(runs, terminalStyle(), print);
  const summaries = runs.map(({ summary, folder }) => ({ ...summary, folder: displayPath(folder) }));
  printJson(summaries.length === 1 ? { ...summaries[0], ...more } : { ...more, runs: summaries });
}

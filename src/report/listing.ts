import type { RunResult } from "../run/types.ts";
import type { Style } from "./style.ts";
import { renderRun } from "./terminal.ts";

/** The terminal report of a command's runs, a piece at a time. */
export async function renderRuns(results: RunResult[], style: Style, write: (text: string) => void): Promise<void> {
  for (const [at, result] of results.entries()) write(`${at ? "\n" : ""}${renderRun(result, style)}`);
}

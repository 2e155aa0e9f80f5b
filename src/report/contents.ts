import { summarizeRun } from "../analysis/summary.ts";
import type { Run, RunResult } from "../store/types.ts";

export type { Reporter } from "./reporters.ts";
export type { Report } from "./view/index.ts";

export const withSummary = async (run: Run): Promise<RunResult> => ({ ...run, summary: await summarizeRun(run) });

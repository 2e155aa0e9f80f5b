import { isTable, type Table, tryJson } from "../base/json.ts";
import type { ProcessResult } from "../base/process.ts";
import { excerpt } from "../base/text.ts";
import { readVerdict, trialOf } from "./trial.ts";
import type { Finding, GradeContext, Subject } from "./types.ts";

/** How a script is told of a trial, and how its output is read. */
export interface Dialect {
  /** The JSON for its stdin. */
  payload(subject: Subject, config: Table | undefined, context: GradeContext): unknown;
  /** Variables to add to its environment. */
  env?(subject: Subject): Record<string, string>;
  /** What it printed before exiting 0. Throw where that is no verdict. */
  read(stdout: string): Finding;
  /** The verdict of a command that gives one by its exit code alone, if this is such a one. */
  byExit?(command: string[], result: ProcessResult): Finding | undefined;
}

const validia: Dialect = {
  payload: trialOf,
  read(stdout) {
    const value = tryJson(stdout);
    if (isTable(value)) return readVerdict(value);
    const printed = stdout.trim() ? excerpt(stdout) : "nothing";
    throw new Error(`printed ${printed}; print one JSON object such as {"pass": true}, and all else to stderr`);
  },
};

/** By the name that a check's `dialect` gives. */
export const dialects: Record<string, () => Dialect | Promise<Dialect>> = {
  validia: () => validia,
  "agentv-2": async () => (await import("./dialect-agentv.ts")).agentv2,
  "agentv-4": async () => (await import("./dialect-agentv.ts")).agentv4,
};

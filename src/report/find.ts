import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { kindAt } from "../base/files.ts";
import { findRun, type RunQuery } from "../run/store.ts";
import type { Run } from "../run/types.ts";

/** The run folders within a folder that is not itself a run, such as one given to `-o` or a downloaded CI artifact. */
export function runsWithin(folder: string): string[] {
  const isRun = (path: string): boolean => kindAt(join(path, "run.json")) === "file";
  if (kindAt(folder) !== "folder" || isRun(folder)) return [];
  return readdirSync(folder)
    .sort()
    .map((name) => join(folder, name))
    .filter(isRun);
}

/** Opens a RUN argument. A folder of runs stands for the last of them. */
export function findStored(argument: string, query: RunQuery): Promise<Run> {
  const folder = resolve(query.cwd ?? ".", argument);
  const holdsRuns = argument && argument !== "last" && runsWithin(folder).length;
  return holdsRuns ? findRun("last", { ...query, output: folder }) : findRun(argument, query);
}

// From the RUN arguments of a command to stored runs.
import { resolve } from "node:path";
import { type ConfigOptions, loadConfig } from "../config/load.ts";
import { configFor, type RunOptions } from "../engine/options.ts";
import { kindAt } from "../lib/files.ts";
import { findRun, runsWithin } from "../store/find.ts";
import type { Run, RunResult } from "../store/types.ts";
import { findShards, mergeRuns } from "./merge.ts";

/** Run folders stand alone, so settings are read only to find one that is not named by its path. */
export async function findRuns(names: string[], options: ConfigOptions): Promise<Run[]> {
  const byPath = names.every((name) => name !== "last" && kindAt(name));
  const given = options.config !== undefined || options.profiles?.length || options.set?.length;
  const config = byPath && !given ? undefined : await loadConfig(options);
  const output = config ? resolve(config.cwd, config.settings.run.output) : ".";
  return Promise.all(names.map((name) => findRun(name, { output })));
}

/** As `findRuns`, but a folder of runs is all of them: to report only the last could hide one that failed. */
export function findAllRuns(names: string[], options: ConfigOptions): Promise<Run[]> {
  const all = names.flatMap((name) => {
    const within = name && name !== "last" ? runsWithin(name) : [];
    return within.length ? within : name;
  });
  return findRuns(all, options);
}

/** Merges the shards that the names stand for. A bar in the options outranks theirs, and theirs one in a file. */
export async function mergeShards(names: string[], options: RunOptions): Promise<RunResult> {
  const config = await configFor(undefined, options);
  const { output, fail_under } = config.settings.run;
  const shards = (await Promise.all(names.map((name) => findShards(name, output)))).flat();
  const stored = config.overridden("run.fail_under") ? undefined : shards[0]!.info.bars.fail_under;
  const raised = config.chosen("run.fail_under") && fail_under! > stored!;
  return mergeRuns(shards, { output, failUnder: raised ? fail_under : (stored ?? fail_under) });
}

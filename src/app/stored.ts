import { resolve } from "node:path";
import { refuseRerun } from "../analysis/compare.ts";
import type { ConfigOptions } from "../config/load.ts";
import { displayPath, kindAt } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import { some } from "../lib/text.ts";
import { findRun, runsWithin } from "../store/find.ts";
// From the RUN arguments of a command to stored runs.
import { readInfo } from "../store/read.ts";
import type { Run } from "../store/types.ts";

/** Run folders stand alone, so settings are read only to find one that is not named by its path. */
async function findRuns(names: string[], options: ConfigOptions): Promise<Run[]> {
  const byPath = names.every((name) => name !== "last" && kindAt(name));
  const given = options.config !== undefined || options.profiles?.length || options.set?.length;
  const config = byPath && !given ? undefined : await (await import("../config/load.ts")).loadConfig(options);
  const output = config ? resolve(config.cwd, config.settings.run.output) : ".";
  return Promise.all(names.map((name) => findRun(name, { output })));
}

/** The two runs of a comparison. `last` or a folder must not come to mean a part of what the user meant. */
export async function findPair(names: [string, string], options: ConfigOptions): Promise<[Run, Run]> {
  const [a, b] = (await findRuns(names, options)) as [Run, Run];
  const suites = new Set(runsWithin(names[1]).map((folder) => readInfo(folder).suite));
  if (suites.size > 1) throw new SpecError(`${names[1]} holds runs of ${some([...suites])}; name one run`);
  const chosen = names[1] === "last" || suites.size > 0;
  if (chosen && (b.info.shard || b.info.filtered) && b.cases.length < a.cases.length) {
    await refuseRerun(a, b, displayPath(b.folder));
    const cure = b.info.shard ? "merge the shards first" : "name it, if that is meant";
    throw new SpecError(`${names[1]} is ${displayPath(b.folder)}, which has only some of the cases; ${cure}`);
  }
  return [a, b];
}

/** As `findRuns`, but a folder of runs is all of them: to report only the last could hide one that failed. */
export function findAllRuns(names: string[], options: ConfigOptions): Promise<Run[]> {
  const all = names.flatMap((name) => {
    const within = name && name !== "last" ? runsWithin(name) : [];
    return within.length ? within : name;
  });
  return findRuns(all, options);
}

import { join } from "node:path";
import { displayPath, kindAt, readText } from "../../lib/files.ts";
import { tryJson } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import { asStored } from "../../lib/redact.ts";
import { caseDifferences, differences } from "../../store/differences.ts";
import { openRun, runsWithin } from "../../store/read.ts";
import type { Run, RunInfo, Summary } from "../../store/types.ts";
import type { Plan } from "./plan.ts";

function isFinished(folder: string): boolean {
  const path = join(folder, "summary.json");
  const summary = kindAt(path) && (tryJson(readText(path)) as Summary | undefined);
  return !!summary && summary.verdict !== "error";
}

/** A quick look at a few cases must not stand in for the run that was left unfinished before it. */
export async function refuseShadowed(last: Run, alike: (info: RunInfo) => boolean): Promise<void> {
  if (!last.info.filtered || !isFinished(last.folder)) return;
  for (const folder of runsWithin(join(last.folder, "..")).reverse()) {
    if (isFinished(folder)) continue;
    const { info } = await openRun(folder);
    if (info.suite !== last.info.suite || info.revision || !alike(info)) continue;
    throw new SpecError(
      `--resume: the last run, ${displayPath(last.folder)}, has only some of the cases and is finished, ` +
        `while ${displayPath(folder)} is not; name the one you mean after --resume`,
    );
  }
}

/** Turns a plan into the finishing of an earlier run, or refuses, naming what has changed since. */
export function adopt(plan: Plan, run: Run): void {
  const { config, info } = plan;
  const stored = <T>(value: T): T => asStored(value, plan.redact);
  if (!config.overridden("run.reps")) info.reps = run.info.reps;
  // A bar that the first command set still holds unless a flag replaces it: leaving it off must not lower it.
  const bars = [info.bars.fail_under, run.info.bars.fail_under].filter((bar) => bar !== undefined);
  if (bars.length && !config.overridden("run.fail_under")) info.bars.fail_under = Math.max(...bars);

  const changes = [...differences(run.info, stored(info)), ...caseDifferences(run.cases, plan.cases, stored)];
  if (info.stop_early && !run.info.stop_early) changes.push("it was not begun with --stop-early");
  if (run.info.stop_early && info.bars.fail_under !== run.info.bars.fail_under)
    changes.push("its early stop was for another bar");
  if (changes.length) {
    throw new SpecError(
      changes.map((change) => `cannot resume ${displayPath(run.folder)}: ${change}; undo that, or start a new run`),
    );
  }
  plan.info = { ...run.info, bars: info.bars, reducer: info.reducer, batch: info.batch ?? run.info.batch };
  // The stored order is the one that an early stop drew from.
  const today = new Map(plan.cases.map((item) => [item.id, item]));
  plan.cases = run.cases.map((item) => today.get(item.id)!);
  plan.resumes = run;
}

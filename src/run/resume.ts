import { join } from "node:path";
import { displayPath, kindAt, readText } from "../base/files.ts";
import { equal, isTable, type Table, tryJson } from "../base/json.ts";
import { SpecError } from "../base/problems.ts";
import { asStored } from "../base/redact.ts";
import { clip, quote, some } from "../base/text.ts";
import type { Plan } from "./plan.ts";
import { openRun, runsWithin } from "./store.ts";
import type { Run, RunInfo, StoredCase, Summary } from "./types.ts";

function changedKeys(what: string, before: Table = {}, now: Table = {}): string[] {
  return Object.keys({ ...before, ...now }).flatMap((key) => {
    const [was, is] = [before[key], now[key]];
    if (equal(was, is)) return [];
    if (isTable(was) && isTable(is)) return changedKeys(`${what} ${key}`, was, is);
    const shown = (value: unknown): string => (value === undefined ? "not set" : clip(quote(value)));
    return /^[\da-f]{16,}$/.test(String(was))
      ? `${what} ${key} changed`
      : `${what} ${key} was ${shown(was)} and is now ${shown(is)}`;
  });
}

/** How two runs differ in what they ask and who answers, in words. Trials of such runs must not be mixed. */
export function differences(before: RunInfo, now: RunInfo): string[] {
  return [
    ...(before.prompt === now.prompt ? [] : ["the prompt changed"]),
    ...(equal(before.tools, now.tools) ? [] : ["the tools changed"]),
    ...(before.model === now.model
      ? changedKeys("the target's", before.target, now.target)
      : [`the target was ${before.model} and is now ${now.model}`]),
    ...changedKeys("the judge", before.judges, now.judges),
    ...changedKeys("the check script", before.scripts, now.scripts),
    ...(before.reps === now.reps ? [] : [`reps was ${before.reps} and is now ${now.reps}`]),
    ...(before.max_steps && now.max_steps && before.max_steps !== now.max_steps
      ? [`run.max_steps was ${before.max_steps} and is now ${now.max_steps}`]
      : []),
  ];
}

function caseDifferences(before: StoredCase[], now: StoredCase[], stored: <T>(value: T) => T): string[] {
  const earlier = new Map(before.map((item) => [item.id, item]));
  const changes: Record<string, string[]> = { "cases were added": [], "checks changed in": [], "cases changed": [] };
  for (const item of now) {
    const old = earlier.get(item.id);
    earlier.delete(item.id);
    if (!old) changes["cases were added"]!.push(item.id);
    else if (
      old.hash !== item.hash ||
      old.fail_under !== item.fail_under ||
      (item.vars && !equal(old.vars, stored(item.vars)))
    ) {
      changes[equal(old.checks, stored(item.checks)) ? "cases changed" : "checks changed in"]!.push(item.id);
    }
  }
  changes["cases were removed"] = [...earlier.keys()];
  return Object.entries(changes).flatMap(([what, ids]) => (ids.length ? `${what}: ${some(ids)}` : []));
}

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

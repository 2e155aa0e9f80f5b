import { join } from "node:path";
import { tally } from "../analysis/summary.ts";
import { messageOf } from "../lib/problems.ts";
import { sweepBetween } from "../lib/sweep.ts";
import type { Run, RunResult, Trial } from "../store/types.ts";
import { openLog, reopen, writeSummary } from "../store/write.ts";
import { longEnoughToCache } from "../targets/model/providers.ts";
import { backlogOf, blockedLine, usesWorkspaces } from "./backlog.ts";
import { createCaller } from "./calls/caller.ts";
import { runLanes } from "./lanes.ts";
import type { Plan } from "./plan/plan.ts";
import type { Session } from "./session.ts";
import { gradingOf, type Job, runTrial, type Scene } from "./trial/trial.ts";

export const inBatch = ({ targets, info }: Plan): boolean =>
  targets.has(undefined) && !!(info.batch || targets.get(undefined)!.always_batch);

/** Runs every trial that the folder still lacks, and leaves a summary however it ends. */
export async function execute(plan: Plan, run: Run, session: Session): Promise<RunResult> {
  const { suite, settings, info } = plan;
  const { folder } = run;
  sweepBetween(run.cases.length);
  const totals = tally(run);
  const backlog = await backlogOf(plan, totals);
  if (plan.resumes) reopen(run);
  const log = openLog(run, backlog.size, plan.redact);
  const cache = settings.cache
    ? (await import("./calls/cache.ts")).createCache(join(plan.config.cwd, ".validia/cache"), plan.redact)
    : undefined;
  const warms = plan.targets.get(undefined)?.hosted && longEnoughToCache(suite.prompt);
  const caller = createCaller(session, settings, cache, warms);
  const scene: Scene = { plan, caller, signal: session.signal, grading: gradingOf(plan, session.signal) };
  let writable = true;

  // Trials that end in the same turn of the event loop share one write. Each waits for it, so a lane still never asks
  // again before its last answer is on disk.
  let ended: Trial[] = [];
  let written: Promise<void> | undefined;
  function record(line: Trial): Promise<void> {
    ended.push(line);
    return (written ??= new Promise((resolve) => setImmediate(resolve)).then(() => {
      const lines = ended;
      [ended, written] = [[], undefined];
      for (const trial of store(lines)) count(trial);
    }));
  }

  function store(lines: Trial[]): Trial[] {
    try {
      return log.append(lines);
    } catch (error) {
      writable = false;
      caller.halt(`trials.jsonl cannot be written (${messageOf(error)})`);
      return [];
    }
  }

  function count(trial: Trial): void {
    backlog.ended(trial);
    totals.add(trial);
    session.emit({ type: "trial", folder, trial });
    if (trial.error && suite.run?.stop_on_error)
      caller.close("a trial errored, and the suite asks to stop at the first that does");
    const settling = totals.settling?.();
    if (settling?.verdict) caller.close();
    else if (settling?.blocked && !backlog.retrying())
      caller.close("a trial errored, so the verdict cannot be settled early");
  }

  async function perform(job: Job): Promise<void> {
    const line = (job.item.depends_on && blockedLine(job, totals)) || (await runTrial(job, scene));
    if (line) await record(line);
  }

  const planned = plan.cases.length * info.reps;
  try {
    session.emit({ type: "start", folder, planned, done: backlog.done });
    if (totals.settling?.().verdict) caller.close();
    if (usesWorkspaces(plan))
      scene.workspaces = await (await import("./trial/workspace.ts")).openWorkspaces(plan, session);
    const batch = inBatch(plan);
    const jobs = batch
      ? (await import("./calls/batch.ts")).batched(backlog.jobs, scene, session, folder, cache)
      : backlog.jobs;
    // A batch's results are paid for, so they are collected even after the run has stopped sending.
    const open = (): boolean => writable && (batch || !caller.closed.aborted);
    await runLanes({ jobs, most: planned - backlog.done, open, perform }, scene);
  } catch (error) {
    caller.halt(messageOf(error));
  } finally {
    caller.end();
    log.close();
    await scene.workspaces?.close();
  }

  sweepBetween(run.cases.length);
  const summary = totals.summary(caller.reason && plan.redact(caller.reason));
  try {
    writeSummary(run, summary);
  } catch (error) {
    // On a full disk the totals can still be shown, but a run that is not whole on disk is no pass.
    summary.verdict = "error";
    summary.stopped ??= `summary.json cannot be written (${messageOf(error)})`;
  }
  return { ...run, summary };
}

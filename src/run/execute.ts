import { join } from "node:path";
import { writeAtomic } from "../base/files.ts";
import { toJson } from "../base/json.ts";
import { messageOf } from "../base/problems.ts";
import { shuffled } from "../stats/random.ts";
import type { Case } from "../suite/types.ts";
import { longEnoughToCache } from "../targets/model/providers.ts";
import { createCaller } from "./caller.ts";
import type { Plan } from "./plan.ts";
import type { Session } from "./session.ts";
import { eachTrial, type Place, replyOf, trialAt } from "./store.ts";
import { type Tally, tally } from "./summary.ts";
import { type Job, lineOf, runTrial, type Scene } from "./trial.ts";
import type { Run, RunResult, Trial } from "./types.ts";
import { openLog, writeSummary } from "./writer.ts";

const keyOf = (id: string, rep: number): string => `${rep} ${id}`;

/** Runs every trial that the folder still lacks, and leaves a summary however it ends. */
export async function execute(plan: Plan, run: Run, session: Session): Promise<RunResult> {
  const { suite, settings, info, cases } = plan;
  const { folder } = run;
  const cache = settings.cache
    ? (await import("./cache.ts")).createCache(join(plan.config.cwd, ".validia/cache"), plan.redact)
    : undefined;
  const caller = createCaller(session, settings, cache);
  const interrupt = (): void => caller.halt("interrupted");
  if (session.signal.aborted) interrupt();
  session.signal.addEventListener("abort", interrupt);

  // Replies that were paid for and only need grading are found again by their place in the file.
  const totals = tally(run);
  const source = plan.regrades ?? plan.resumes;
  const replies = new Map<string, Place>();
  const read = (trial: Trial, place: Place): void => {
    if (plan.resumes) totals.add(trial);
    if (trial.response && (plan.regrades || trial.error)) replies.set(keyOf(trial.case, trial.rep), place);
  };
  const size = source ? await eachTrial(source, read) : 0;
  const log = openLog(run, plan.resumes ? size : 0, plan.redact);
  if (plan.resumes) writeAtomic(join(folder, "run.json"), `${toJson(info, 2)}\n`);

  const lacks = (item: Case, rep: number): boolean => (totals.marks(item.id)[rep - 1]?.passed ?? null) === null;
  const inWorkspace = !plan.regrades && (!!suite.workspace || cases.some((item) => item.workspace));
  function* pending(): Generator<Job> {
    for (const item of info.stop_early ? shuffled(cases, info.stop_early.seed) : cases) {
      for (let rep = 1; rep <= info.reps; rep++) {
        if (!lacks(item, rep)) continue;
        // Checks may look into a workspace, which has not outlived the earlier attempt.
        const place = replies.size && !inWorkspace && replies.get(keyOf(item.id, rep));
        yield { item, rep, stored: place ? replyOf(trialAt(source!, place)) : undefined };
      }
    }
  }

  let broken = false;
  function record(line: Trial): void {
    if (broken) return;
    let trial: Trial;
    try {
      trial = log.append(line);
    } catch (error) {
      broken = true;
      return caller.halt(`trials.jsonl cannot be written (${messageOf(error)})`);
    }
    totals.add(trial);
    session.emit({ type: "trial", folder, trial });
    if (trial.error && suite.run?.stop_on_error)
      caller.close("a trial errored, and the suite asks to stop at the first that does");
    const settling = totals.settling?.();
    if (settling?.verdict) caller.close();
    else if (settling?.blocked && !stale.size) caller.close("a trial errored, so the verdict cannot be settled early");
  }
  /** On a resumed run: the errored trials that have yet to be tried again. */
  const stale = new Set(
    info.stop_early
      ? cases.flatMap((item) =>
          totals.marks(item.id).flatMap((mark, at) => (mark?.passed === null ? keyOf(item.id, at + 1) : [])),
        )
      : [],
  );

  const scene: Scene = { plan, caller, signal: session.signal };
  const running = cases.some((item) => item.depends_on) ? new Map<string, Promise<void>[]>() : undefined;
  async function perform(job: Job): Promise<void> {
    const { depends_on } = job.item;
    if (depends_on) await Promise.all(depends_on.flatMap((id) => running!.get(id) ?? []));
    const line = (depends_on && blockedLine(job, totals)) || (await runTrial(job, scene));
    if (stale.size) stale.delete(keyOf(job.item.id, job.rep));
    if (line) record(line);
  }

  const target = plan.targets.get(undefined);
  const inBatch = target && (info.batch || target.always_batch);
  const jobs = inBatch ? (await import("./batch.ts")).batched(pending(), scene, session, folder) : pending();
  async function lane(most: number): Promise<void> {
    // A batch's results are paid for, so they are collected even after the run has stopped sending.
    for (let done = 0; done < most && !broken && (inBatch || !caller.closed.aborted); done++) {
      const next = jobs.next();
      const { value: job } = next instanceof Promise ? await next : next;
      if (!job) return;
      const work = perform(job);
      running?.set(job.item.id, [...(running.get(job.item.id) ?? []), work]);
      await work;
    }
  }

  const planned = cases.length * info.reps;
  const done = cases.reduce(
    (sum, item) => sum + totals.marks(item.id).filter((mark) => mark && mark.passed !== null).length,
    0,
  );
  session.emit({ type: "start", folder, planned, done });
  if (totals.settling?.().verdict) caller.close();
  try {
    if (inWorkspace) scene.workspaces = await (await import("./workspace.ts")).openWorkspaces(plan, session);
    // The first call goes alone where it fills the provider's prompt cache, or shows what a call costs.
    if (settings.budget !== undefined || (target?.hosted && suite.prompt && longEnoughToCache(suite.prompt)))
      await lane(1);
    const limiters = new Set([...plan.targets.values(), ...plan.judges.values()].map((one) => caller.limiter(one).max));
    const lanes = Math.min(
      planned - done,
      Math.max(...limiters, 0) || (settings.concurrency === "auto" ? 4 : settings.concurrency),
    );
    await Promise.all(
      Array.from({ length: lanes }, () => lane(Infinity).catch((error) => caller.halt(messageOf(error)))),
    );
  } catch (error) {
    caller.halt(messageOf(error));
  } finally {
    session.signal.removeEventListener("abort", interrupt);
    log.close();
    await scene.workspaces?.close();
  }

  const summary = totals.summary(caller.reason && plan.redact(caller.reason));
  try {
    writeSummary(run, summary);
  } catch (error) {
    // On a full disk the totals can still be shown, but a run that is not whole on disk is no pass.
    Object.assign(summary, {
      verdict: "error",
      stopped: summary.stopped ?? `summary.json cannot be written (${messageOf(error)})`,
    });
  }
  return { ...run, summary };
}

/** The line of a trial that is not run, because a case that it depends on errored. */
function blockedLine(job: Job, totals: Tally): Trial | undefined {
  const { depends_on = [], on_dependency_error = "error" } = job.item;
  const errored = depends_on.find((id) => totals.marks(id).some((mark) => mark?.passed === null));
  if (!errored || on_dependency_error === "run") return undefined;
  const reason = `not run, as it depends on ${errored}, which errored`;
  const fails = on_dependency_error === "fail";
  return lineOf(job, {
    passed: fails ? false : null,
    score: fails ? 0 : null,
    reason,
    checks: [],
    error: "dependency",
  });
}

import { displayPath } from "../base/files.ts";
import { SpecError } from "../base/problems.ts";
import type { Plan } from "../run/plan.ts";
import type { Session } from "../run/session.ts";
import { findRun } from "../run/store.ts";
import { summarizeRun } from "../run/summary.ts";
import type { Run } from "../run/types.ts";
import type { EvaluateOptions } from "./index.ts";

/** What each plan is held against: a stored run, or one still to make. All that would refuse the pair is found now. */
export async function baselinesFor(plans: Plan[], options: EvaluateOptions, session: Session): Promise<(Run | Plan)[]> {
  const baseline = options.baseline!;
  if (options.stopEarly) throw new SpecError("--baseline pairs every case, so it cannot be used with --stop-early");
  if (options.shard)
    throw new SpecError("--baseline cannot be used with --shard; merge the shards, then use `validia compare`");
  if (baseline.startsWith("git:"))
    return (await import("./revision.ts")).plansAt(baseline.slice(4), plans, options, session);
  return Promise.all(plans.map((plan) => storedBaseline(baseline, plan, plans, options)));
}

async function storedBaseline(argument: string, plan: Plan, plans: Plan[], options: EvaluateOptions): Promise<Run> {
  const { suite, info, output, config, resumes } = plan;
  const named =
    [options.model, options.target].flat().some(Boolean) ||
    plans.some((other) => other.suite === suite && other !== plan);
  const run = await findRun(argument, {
    output,
    cwd: config.cwd,
    suite: suite.path,
    model: named ? info.model : undefined,
    where: (earlier) => !resumes || earlier.started_ms < resumes.info.started_ms,
  });
  const name = displayPath(run.folder);
  const hashes = new Set(run.cases.map((item) => item.hash));
  if (!plan.cases.some((item) => hashes.has(item.hash)))
    throw new SpecError(`--baseline: ${name} shares no unchanged case with ${info.suite}`);
  if (run.folder === resumes?.folder) throw new SpecError(`--baseline: ${name} is the run being resumed; name another`);
  if (run.info.stop_early && (await summarizeRun(run)).settled) {
    throw new SpecError(`--baseline: ${name} stopped early, so its cases are no fair sample; name a whole run`);
  }
  return run;
}

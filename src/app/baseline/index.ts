import { refuseRerun, sameCase, unfairRerun } from "../../analysis/compare.ts";
import { summarizeRun } from "../../analysis/summary.ts";
import type { Plan } from "../../engine/plan/plan.ts";
import type { Session } from "../../engine/session.ts";
import { displayPath } from "../../lib/files.ts";
import { SpecError } from "../../lib/problems.ts";
import { asStored } from "../../lib/redact.ts";
import { count } from "../../lib/text.ts";
import { findRun } from "../../store/read.ts";
import type { RunQuery } from "../../store/read.ts";
import type { Run } from "../../store/types.ts";
import type { EvaluateOptions } from "../evaluate.ts";

/** What each plan is held against: a stored run, or one still to make. All that would refuse the pair is found now. */
export async function baselinesFor(
  plans: Plan[],
  options: EvaluateOptions,
  session: Session,
): Promise<(Run | Plan | undefined)[]> {
  if (options.stopEarly) throw new SpecError("--baseline pairs every case, so it cannot be used with --stop-early");
  if (options.shard)
    throw new SpecError("--baseline cannot be used with --shard; merge the shards, then use `validia compare`");
  const argumentOf = (plan: Plan): string | undefined => options.baseline ?? plan.info.baseline?.against;
  const found = new Map<Plan, Run | Plan | undefined>();
  for (const argument of new Set(plans.flatMap((plan) => argumentOf(plan) ?? []))) {
    const group = plans.filter((plan) => argumentOf(plan) === argument);
    const baselines = argument.startsWith("git:")
      ? await (await import("./revision.ts")).plansAt(argument.slice(4), group, options, session)
      : await Promise.all(group.map((plan) => storedBaseline(argument, plan, plans, options, session)));
    for (const [at, plan] of group.entries()) found.set(plan, baselines[at]);
  }
  for (const [plan, base] of found) if (base) remember(plan, base, options);
  return plans.map((plan) => found.get(plan));
}

/** Notes the baseline as it was resolved, since `last` and `HEAD` may mean another by the time that the run is resumed. */
function remember({ info, config }: Plan, base: Run | Plan, options: EvaluateOptions): void {
  const same_target = options.baseline === undefined ? info.baseline?.same_target : namesTarget(options) || undefined;
  const max_drop = options.maxDrop ?? info.baseline?.max_drop;
  info.baseline =
    "folder" in base
      ? { against: displayPath(base.folder, config.cwd), max_drop }
      : { against: `git:${base.info.revision}`, max_drop, same_target };
}

const namesTarget = ({ model, target }: EvaluateOptions): boolean => [model, target].flat().some(Boolean);

async function storedBaseline(
  argument: string,
  plan: Plan,
  plans: Plan[],
  options: EvaluateOptions,
  session: Session,
): Promise<Run> {
  const { suite, info, output, config, resumes } = plan;
  const named = namesTarget(options) || plans.some((other) => other.suite === suite && other !== plan);
  const query: RunQuery = {
    output,
    cwd: config.cwd,
    suite: suite.path,
    model: named ? info.model : undefined,
    where: (earlier) => !resumes || earlier.started_ms < resumes.info.started_ms,
  };
  const run = await findRun(argument, query).catch((error: unknown) => {
    if (!(error instanceof SpecError)) throw error;
    if (options.baseline === undefined)
      throw new SpecError(
        `the run's baseline cannot be opened (${error.message}); restore it, or name one with --baseline`,
      );
    const cure = error.message.startsWith("last: there is no run")
      ? "; run it once without --baseline, or name a run folder or git:REVISION"
      : error.message.startsWith("no such run")
        ? `; for a git revision, write git:${argument}`
        : "";
    throw new SpecError(error.problems.map((problem) => `--baseline: ${problem}${cure}`));
  });
  const name = displayPath(run.folder);
  const earlier = new Map(run.cases.map((item) => [item.id, item]));
  const known = plan.cases.filter((item) => earlier.has(item.id));
  if (!known.some((item) => sameCase(earlier.get(item.id)!, asStored(item, plan.redact)))) {
    const cure = known.length
      ? `if only checks or tags changed, name the run that \`validia regrade ${name}\` makes`
      : "name a run of these cases";
    throw new SpecError(`--baseline: ${name} shares no unchanged case with ${info.suite}; ${cure}`);
  }
  if (options.failed !== undefined && !resumes && (await findRun(options.failed, query)).folder === run.folder)
    throw unfairRerun("--failed: this run", run);
  await refuseRerun(run, plan, "this run");
  if ((run.info.filtered || run.info.shard) && known.length < plan.cases.length) {
    const message = `${name} ran only ${known.length} of these ${count(plan.cases.length, "case")}, so the rest have no baseline`;
    session.emit({ type: "note", message });
  }
  if (run.folder === resumes?.folder) throw new SpecError(`--baseline: ${name} is the run being resumed; name another`);
  if (run.info.stop_early && (await summarizeRun(run)).settled) {
    throw new SpecError(`--baseline: ${name} stopped early, so its cases are no fair sample; name a whole run`);
  }
  return run;
}

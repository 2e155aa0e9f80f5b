import { dirname } from "node:path";
import { listOf } from "../../engine/options.ts";
import { answerers, formerRole } from "../../engine/plan/cast.ts";
import { makePlan, type Plan } from "../../engine/plan/plan.ts";
import { adopt } from "../../engine/plan/resume.ts";
import type { Session } from "../../engine/session.ts";
import { cached } from "../../lib/collections.ts";
import { collect, SpecError } from "../../lib/problems.ts";
import { some } from "../../lib/text.ts";
import { storedCases } from "../../store/hashes.ts";
import { findRun } from "../../store/read.ts";
import type { EvaluateOptions } from "../evaluate.ts";
import { openCommit } from "./commit.ts";
import { configAt } from "./former-config.ts";
import { formerPath, suiteAt } from "./former-suite.ts";

/** For each plan, one that runs a git revision's prompt and model settings on the same cases, under the same judges. */
export async function plansAt(
  revision: string,
  plans: Plan[],
  options: EvaluateOptions,
  session: Session,
): Promise<(Plan | undefined)[]> {
  const made = new Map<string, Promise<Plan | undefined>>();
  async function planAt(plan: Plan): Promise<Plan | undefined> {
    const commit = await openCommit(revision, dirname(plan.suite.path));
    const former = await formerPath(commit, plan.suite);
    if (!former) return undefined;
    const stage = {
      suite: await suiteAt(commit, plan.suite, former),
      config: await configAt(commit, plan, former, options),
      session,
    };
    const roles = answerers(stage, listOf(options.model), listOf(options.target));
    const role =
      options.baseline === undefined && plan.info.baseline?.same_target
        ? formerRole(stage, plan.info)
        : (roles[plans.filter((other) => other.suite === plan.suite).indexOf(plan)] ?? roles[0]);
    if (plan.targets.size && !role?.spec.model) {
      throw new SpecError(
        `--baseline git: reruns a prompt and its model, not an agent's code; run ${revision} itself, and name that run`,
      );
    }
    const cases = new Map(stage.suite.cases.map((item) => [item.id, item]));
    const base = await makePlan(stage, role, storedCases(plan.cases.map(({ id }) => cases.get(id)!)), options);
    const { judges, self_judged, reps, batch, filtered } = plan.info;
    base.judges = plan.judges;
    Object.assign(base.info, {
      name: `${base.info.name}@${revision}`,
      revision: commit.id,
      bars: {},
      judges,
      self_judged,
      reps,
      batch,
      filtered,
    });
    base.cases = base.cases.map((item) => ({ ...item, fail_under: undefined }));
    if (plan.resumes) {
      const { output, suite, config, resumes } = plan;
      const query = { output, cwd: config.cwd, suite: suite.path, model: base.info.model, revision: commit.id };
      const earlier = await collect([], () =>
        findRun("last", { ...query, where: (info) => info.started_ms === resumes.info.started_ms }),
      );
      if (earlier) adopt(base, earlier);
    }
    return base;
  }
  // Several prompts on one model share one baseline.
  const baselines = await Promise.all(
    plans.map((plan) => {
      const key = `${plan.suite.path}\0${plan.info.model}`;
      return cached(made, key, () => planAt(plan));
    }),
  );
  // A change that adds a suite must not stop the others being compared; but to compare nothing is no pass.
  const fresh = [...new Set(plans.filter((_, at) => !baselines[at]).map((plan) => plan.info.suite))];
  const lacks = `--baseline git:${revision}: that revision has no ${some(fresh)}`;
  if (!baselines.some(Boolean)) throw new SpecError(`${lacks}, so there is nothing to compare; run without --baseline`);
  if (fresh.length) session.emit({ type: "note", message: `${lacks}, which only its own bars will gate` });
  return baselines;
}

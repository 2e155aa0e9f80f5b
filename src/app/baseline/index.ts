import { canBeWorse } from "../../analysis/stats/paired.ts";
import { type Plan, withInfo } from "../../engine/plan/plan.ts";
import type { Session } from "../../engine/session.ts";
import { groupBy } from "../../lib/collections.ts";
import { displayPath } from "../../lib/files.ts";
import { SpecError } from "../../lib/problems.ts";
import { count } from "../../lib/text.ts";
import type { Run } from "../../store/types.ts";
import type { EvaluateOptions } from "../options.ts";
import type { Gated } from "../verdict.ts";
import { storedBaseline } from "./stored.ts";

/** A baseline, and how many cases it and its plan can be compared on. */
export interface Baseline {
  run: Run | Plan;
  shared: number;
}

/** Finds what each plan is held against. All that would refuse the pair is found now, before any call. */
export async function withBaselines(plans: Plan[], session: Session<EvaluateOptions>): Promise<Gated[]> {
  const { options } = session;
  if (options.stopEarly) throw new SpecError("--baseline pairs every case, so it cannot be used with --stop-early");
  if (options.shard)
    throw new SpecError("--baseline cannot be used with --shard; merge the shards, then use `validia compare`");
  if (options.output === false) throw new SpecError("baseline: runs are compared in their folders; name an output");
  const namesTarget = [options.model, options.target].flat().some(Boolean);
  const bySuite = groupBy(plans, (plan) => plan.suite);
  const found = new Map<Plan, Baseline | undefined>();
  for (const [argument, group] of groupBy(plans, (plan) => options.baseline ?? plan.info.baseline?.against)) {
    if (argument?.startsWith("git:")) {
      const runs = await (await import("./revision.ts")).plansAt(argument.slice(4), group, session);
      for (const [at, plan] of group.entries())
        found.set(plan, runs[at] && { run: runs[at], shared: plan.cases.length });
    } else if (argument !== undefined) {
      for (const plan of group) {
        const sameTarget = namesTarget || bySuite.get(plan.suite)!.length > 1;
        found.set(plan, await storedBaseline(argument, plan, sameTarget, options.baseline === undefined));
      }
    }
  }

  const comparisons = [...found.values()].filter(Boolean).length;
  const problems: string[] = [];
  const gated = plans.map((plan): Gated => {
    const { run, shared = 0 } = found.get(plan) ?? {};
    if (!run) return { plan };
    const { info, config } = plan;
    const max_drop = options.maxDrop ?? info.baseline?.max_drop;
    if (max_drop === undefined && !canBeWorse(shared, { comparisons })) {
      problems.push(
        `--baseline: ${info.suite} has ${count(shared, "case")} to compare, too few to ever be called worse; add --max-drop POINTS, such as --max-drop 0`,
      );
    }
    // It is noted as it was resolved, since `last` and `HEAD` may mean another by the time that the run is resumed.
    const same_target = options.baseline === undefined ? info.baseline?.same_target : namesTarget || undefined;
    const baseline =
      "folder" in run
        ? { against: displayPath(run.folder, config.cwd), max_drop }
        : { against: `git:${run.info.revision}`, max_drop, same_target };
    return { plan: withInfo(plan, { baseline }), baseline: run };
  });
  if (problems.length) throw new SpecError([...new Set(problems)]);
  return gated;
}

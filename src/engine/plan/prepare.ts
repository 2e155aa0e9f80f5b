import { dirname, resolve } from "node:path";
import type { Config } from "../../config/schema.ts";
import { withDependencies } from "../../core/order.ts";
import type { Case, Suite } from "../../core/types.ts";
import { cached } from "../../lib/collections.ts";
import { displayPath } from "../../lib/files.ts";
import { collect, SpecError } from "../../lib/problems.ts";
import { sweepBetween } from "../../lib/sweep.ts";
import { hashOfCases, hashOfGiven, storedCases } from "../../store/hashes.ts";
import { findRun, notPassed, runsWithin } from "../../store/read.ts";
import type { Run, RunInfo } from "../../store/types.ts";
import { configFor, listOf, type RunOptions } from "../options.ts";
import type { Session } from "../session.ts";
import { answerers, cast, formerRole, type Role, type Stage } from "./cast.ts";
import { refuseClashes } from "./clashes.ts";
import { makePlan, type Plan } from "./plan.ts";
import { adopt, refuseShadowed } from "./resume.ts";
import { caseFilter, parseShard, type Shard, shardOf } from "./select.ts";

/** A plan for each suite on each of its targets. Every suite's problems are reported at once. */
export async function preparePlans(suites: Suite[], options: RunOptions, session: Session): Promise<Plan[]> {
  const filter = await caseFilter(options, suites);
  const [models, targets] = [listOf(options.model), listOf(options.target)];
  // A suite is there once for each prompt that the command names.
  const prompts = new Set(suites.map((suite) => suite.path)).size < suites.length;
  const configs = new Map<string, Promise<Config>>();
  const problems: string[] = [];
  const plans: Plan[] = [];
  // A suite that the filters leave out needs no model, key or program.
  const chosen = filter ? suites.filter((suite) => suite.cases.some(filter)) : suites;
  for (const suite of chosen) {
    await collect(problems, async () => {
      sweepBetween(suite.cases.length);
      const dir = dirname(suite.path);
      const stage = { suite, config: await cached(configs, dir, () => configFor(dir, options)), session };
      const roles = answerers(stage, models, targets);
      const named = roles.length > 1 || models.length + targets.length > 0;
      if (chosen.length > 1 || roles.length > 1) refuseOneFolder(options.resume, stage.config.cwd);
      for (const role of roles) {
        const plan = await planFor(stage, role, { ...options, filter, named, prompts });
        if (plan) plans.push(plan);
      }
    });
  }
  if (!problems.length && !plans.length) {
    problems.push(
      options.failed ? "--failed: no case is selected, as all of them passed in that run" : "no case is selected",
    );
  }
  if (problems.length) throw new SpecError([...new Set(problems)]);
  return plans;
}

function refuseOneFolder(resume: string | undefined, cwd: string): void {
  if (resume === undefined || resume === "last" || runsWithin(resolve(cwd, resume)).length) return;
  throw new SpecError(`--resume ${resume} names one run, and this command makes several; use --resume last`);
}

interface Choice extends RunOptions {
  filter?(item: Case): boolean;
  /** Whether the command names this suite's target, or has several prompts for it. `last` must then match those too. */
  named: boolean;
  prompts: boolean;
}

/** Opens the run that `--resume` or `--failed` names. In a sharded command, `last` is a run of the given part. */
async function earlierRun(
  argument: string,
  stage: Stage,
  role: Role | undefined,
  choice: Choice,
  part?: Shard,
): Promise<Run> {
  const { suite, config } = stage;
  const model = role && choice.named ? (await cast(stage, role)).name : undefined;
  const alike = (info: RunInfo): boolean =>
    (!model || info.model === model) &&
    (choice.shard === undefined || (info.shard?.index === part?.index && info.shard?.count === part?.count)) &&
    (!choice.prompts || info.prompt_file === displayPath(suite.prompt_file!, config.cwd));
  const output = resolve(config.cwd, config.settings.run.output);
  const run = await findRun(argument, { output, cwd: config.cwd, suite: suite.path, model, where: alike });
  if (choice.resume === "last" && !choice.filter && choice.failed === undefined) await refuseShadowed(run, alike);
  return run;
}

async function planFor(stage: Stage, role: Role | undefined, choice: Choice): Promise<Plan | undefined> {
  const { suite, config } = stage;
  let shard = choice.shard === undefined ? undefined : parseShard(choice.shard);
  let cases = choice.filter ? suite.cases.filter(choice.filter) : suite.cases;
  const resumes = choice.resume === undefined ? undefined : await earlierRun(choice.resume, stage, role, choice, shard);
  if (resumes) {
    // What the first command said need not be said again.
    if (!suite.cases[0]!.target) role ??= formerRole(stage, resumes.info);
    const { judge } = resumes.info;
    if (judge !== undefined && !config.overridden("judge.model"))
      stage = { ...stage, config: await configFor(dirname(suite.path), { ...choice, judge }) };
    shard ??= resumes.info.shard;
    const ids = new Set(resumes.cases.map((item) => item.id));
    if (resumes.info.filtered && (!choice.filter || choice.failed)) cases = cases.filter((item) => ids.has(item.id));
  } else if (choice.failed !== undefined) {
    // Shards must all start from the same cases, so for them `last` is a whole run.
    const ids = await notPassed(await earlierRun(choice.failed, stage, role, choice));
    cases = cases.filter((item) => ids.has(item.id));
  }
  const filtered = cases.length < suite.cases.length || undefined;
  if (Array.isArray(suite.target) && role && suite.target.includes(role.name)) {
    cases = cases.filter((item) => item.only_targets?.includes(role.name) ?? true);
  }
  if (!cases.length && !resumes) return undefined;

  const plan = await makePlan(stage, role, storedCases(withDependencies(cases, suite.cases)), choice);
  plan.info.filtered = filtered;
  if (shard) cutToShard(plan, shard);
  plan.info.batch = choice.batch || undefined;
  if (choice.stopEarly) plan.info.stop_early = { seed: Math.floor(Math.random() * 2 ** 32) };
  if (resumes) adopt(plan, resumes);
  await refuseClashes(plan);
  return plan;
}

/** A run is planned whole and then cut, so that every shard describes the same run, and merge can tell. */
function cutToShard(plan: Plan, { index, count }: Shard): void {
  const whole = plan.cases.map((item, place) => ({ ...item, place }));
  plan.cases = shardOf(whole, { index, count });
  plan.info.cases = plan.cases.length;
  plan.info.shard = { index, count, of: hashOfCases(whole), given: hashOfGiven(whole) };
}

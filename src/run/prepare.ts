import { dirname, resolve } from "node:path";
import { displayPath } from "../base/files.ts";
import { collect, SpecError } from "../base/problems.ts";
import type { Config } from "../settings/schema.ts";
import { withDependencies } from "../suite/order.ts";
import type { Case, Suite } from "../suite/types.ts";
import { answerers, cast, formerRole, type Role, type Stage } from "./cast.ts";
import { refuseClashes } from "./clashes.ts";
import { hashOfCases, hashOfGiven, storedCases } from "./hashes.ts";
import { configFor, listOf, type RunOptions } from "./options.ts";
import { makePlan, type Plan } from "./plan.ts";
import { caseFilter, notPassed, parseShard, type Shard, shardOf } from "./select.ts";
import type { Session } from "./session.ts";
import { findRun, runsWithin } from "./store.ts";
import type { Run, RunInfo } from "./types.ts";

/** A plan for each suite on each of its targets. Every suite's problems are reported at once. */
export async function preparePlans(suites: Suite[], options: RunOptions, session: Session): Promise<Plan[]> {
  const filter = await caseFilter(
    options,
    suites.flatMap((suite) => suite.cases),
  );
  const configs = new Map<string, Promise<Config>>();
  const problems: string[] = [];
  const plans: Plan[] = [];
  // A suite that the filters leave out needs no model, key or program.
  const chosen = filter ? suites.filter((suite) => suite.cases.some(filter)) : suites;
  for (const suite of chosen) {
    await collect(problems, async () => {
      const dir = dirname(suite.path);
      if (!configs.has(dir)) configs.set(dir, configFor(dir, options));
      const stage = { suite, config: await configs.get(dir)!, session };
      const roles = answerers(stage, listOf(options.model), listOf(options.target));
      const siblings = suites.filter((other) => other.path === suite.path).length;
      if (chosen.length > 1 || roles.length > 1) refuseOneFolder(options.resume, stage.config.cwd);
      for (const role of roles) {
        const plan = await planFor(stage, role, { ...options, filter, named: roles.length > 1, prompts: siblings > 1 });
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
  /** Whether the command has several targets, or several prompts, for this suite. `last` must then match those too. */
  named: boolean;
  prompts: boolean;
}

async function planFor(stage: Stage, role: Role | undefined, options: Choice): Promise<Plan | undefined> {
  const { suite, config } = stage;
  let shard = options.shard === undefined ? undefined : parseShard(options.shard);
  const named = role && (options.named || listOf(options.model).length || listOf(options.target).length);
  const model = async (): Promise<string | undefined> => (named ? (await cast(stage, role!)).name : undefined);
  const within = (info: RunInfo, part?: Shard): boolean =>
    (!shard || (info.shard?.index === part?.index && info.shard?.count === part?.count)) &&
    (!options.prompts || info.prompt_file === displayPath(suite.prompt_file!, config.cwd));
  const earlier = async (argument: string, part?: Shard): Promise<Run> =>
    findRun(argument, {
      output: resolve(config.cwd, config.settings.run.output),
      cwd: config.cwd,
      suite: suite.path,
      model: await model(),
      where: (info) => within(info, part),
    });

  const resumes = options.resume === undefined ? undefined : await earlier(options.resume, shard);
  if (resumes && options.resume === "last" && !options.filter && options.failed === undefined) {
    const name = await model();
    const alike = (info: RunInfo): boolean => within(info, shard) && (!name || info.model === name);
    await (await import("./resume.ts")).refuseShadowed(resumes, alike);
  }
  let cases = options.filter ? suite.cases.filter(options.filter) : suite.cases;
  if (resumes) {
    // What the first command said need not be said again.
    if (!suite.cases[0]!.target) role ??= formerRole(stage, resumes.info);
    const { judge } = resumes.info;
    if (judge !== undefined && !config.overridden("judge.model"))
      stage = { ...stage, config: await configFor(dirname(suite.path), { ...options, judge }) };
    shard ??= resumes.info.shard;
    const ids = new Set(resumes.cases.map((item) => item.id));
    if (resumes.info.filtered && (!options.filter || options.failed)) cases = cases.filter((item) => ids.has(item.id));
  } else if (options.failed !== undefined) {
    // Shards must all start from the same cases, so for them `last` is a whole run.
    const ids = await notPassed(await earlier(options.failed));
    cases = cases.filter((item) => ids.has(item.id));
  }
  const filtered = cases.length < suite.cases.length || undefined;
  if (Array.isArray(suite.target) && role && suite.target.includes(role.name)) {
    cases = cases.filter((item) => item.only_targets?.includes(role.name) ?? true);
  }
  if (!cases.length && !resumes) return undefined;

  const whole = storedCases(withDependencies(cases, suite.cases));
  // Planned whole and then cut, so that every shard describes the same run, and merge can tell.
  const plan = await makePlan(stage, role, whole, options);
  if (shard) {
    plan.cases = shardOf(
      whole.map((item, place) => ({ ...item, place })),
      shard,
    );
    plan.info.cases = plan.cases.length;
  }
  plan.info.filtered = filtered;
  plan.info.shard = shard && {
    index: shard.index,
    count: shard.count,
    of: hashOfCases(whole),
    given: hashOfGiven(whole),
  };
  plan.info.batch = options.batch || undefined;
  if (options.stopEarly) plan.info.stop_early = { seed: Math.floor(Math.random() * 2 ** 32) };
  if (resumes) (await import("./resume.ts")).adopt(plan, resumes);
  await refuseClashes(plan);
  return plan;
}

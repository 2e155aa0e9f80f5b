import { dirname, resolve } from "node:path";
import { displayPath } from "../base/files.ts";
import { collect, SpecError } from "../base/problems.ts";
import { some } from "../base/text.ts";
import { loadConfig } from "../settings/load.ts";
import type { Config } from "../settings/schema.ts";
import { withDependencies } from "../suite/order.ts";
import type { Case, Suite } from "../suite/types.ts";
import { answerers, cast, formerRole, type Role, type Stage } from "./cast.ts";
import { allChecks, looksAt, TIMES } from "./measured.ts";
import { makePlan, type Plan } from "./plan.ts";
import {
  caseFilter,
  hashOfCases,
  hashOfGiven,
  notPassed,
  parseShard,
  type Shard,
  shardOf,
  storedCases,
} from "./select.ts";
import type { Session } from "./session.ts";
import { findRun, runsWithin } from "./store.ts";
import type { Run, RunInfo, RunOptions } from "./types.ts";

/** The options that are settings: each one's key, and its flag. */
const SETTINGS = {
  judge: ["judge.model", "--judge"],
  reps: ["run.reps", "--reps"],
  concurrency: ["run.concurrency", "--concurrency"],
  retries: ["run.retries", "--retries"],
  failUnder: ["run.fail_under", "--fail-under"],
  output: ["run.output", "--output"],
  budget: ["run.budget", "--budget"],
  maxCalls: ["run.max_calls", "--max-calls"],
  cache: ["run.cache", "--cache"],
} as const;

const listOf = (value: string | string[] | undefined): string[] => [...new Set([value ?? []].flat())];

/** The settings as a suite in that folder sees them, under the options. */
export function configFor(suiteDir: string | undefined, options: RunOptions): Promise<Config> {
  const given = Object.entries(SETTINGS).map(([option, [key, flag]]) => [
    key,
    { value: options[option as keyof typeof SETTINGS], flag },
  ]);
  const flags = { ...Object.fromEntries(given), model: { value: listOf(options.model)[0], flag: "--model" } };
  const { cwd, settings, set, config, profiles, env } = options;
  return loadConfig({ cwd, settings, set, config, profiles, env, suiteDir, flags });
}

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

/** Options that cannot keep their promise on this suite or target. */
async function refuseClashes({ info, cases, settings, targets, judges, suite }: Plan): Promise<void> {
  const problems: string[] = [];
  const any = (key: keyof Case): boolean => cases.some((item) => item[key] !== undefined);
  if (info.stop_early) {
    const { fail_under, tags = {}, labels = {} } = info.bars;
    if (fail_under === undefined) problems.push("--stop-early needs a bar to settle; add --fail-under PERCENT");
    if (info.shard)
      problems.push("--stop-early cannot be used with --shard: a shard does not know the whole run's verdict");
    if (Object.keys({ ...tags, ...labels }).length || any("fail_under") || info.reducer) {
      problems.push(
        "--stop-early settles the whole run's rate only; it cannot be used with bars on tags, labels or cases, or a reducer",
      );
    }
    if (info.batch || any("depends_on"))
      problems.push("--stop-early draws cases one by one at random, so it cannot be used with --batch or depends_on");
  }
  if (info.batch) {
    for (const { name } of [...targets.values()].filter((target) => !target.batch)) {
      problems.push(`--batch: ${name} has no Batch API; Anthropic and OpenAI do`);
    }
    if (any("tool_results") || any("turns") || any("depends_on") || any("workspace") || suite.workspace) {
      problems.push("--batch sends each case once, so it cannot run tool loops, live turns, workspaces or depends_on");
    }
    const timed = cases.filter((item) => looksAt(allChecks(item), TIMES)).map((item) => item.id);
    if (timed.length)
      problems.push(`--batch times no call, so it cannot check \`elapsed\` in ${some(timed)}; run those without it`);
    if (settings.budget !== undefined)
      problems.push("--batch cannot stop at a budget once sent; limit it with --max-calls");
  }
  for (const target of settings.budget === undefined ? [] : new Set([...targets.values(), ...judges.values()])) {
    // An agent whose replies are structured may report what it spent; if it does not, the run stops at the first.
    const known = target.provider
      ? (await target.price?.({ input_tokens: 1, output_tokens: 1 })) !== undefined
      : target.reports_calls;
    const cure = target.provider ? "set it under [prices] in validia.toml" : "have it report its `cost`";
    if (!known) problems.push(`--budget: the price of ${target.name} is unknown; ${cure}, or use --max-calls`);
  }
  if (problems.length) throw new SpecError(problems);
}

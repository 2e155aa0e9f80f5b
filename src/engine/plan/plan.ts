import { dirname, join, resolve } from "node:path";
import type { Config, Settings } from "../../config/schema.ts";
import { misnamedProvider, projectElsewhere, unreadBars } from "../../config/unread.ts";
import type { Bars, Case, Suite } from "../../core/types.ts";
import { displayPath, kindAt } from "../../lib/files.ts";
import { SpecError } from "../../lib/problems.ts";
import { type Redact, redactor, secretsIn } from "../../lib/redact.ts";
import { version } from "../../lib/version.ts";
import type { Run, RunInfo, StoredCase } from "../../store/types.ts";
import { stampOf } from "../../store/write.ts";
import type { Target } from "../../targets/types.ts";
import type { RunOptions } from "../options.ts";
import { cast, judgeRole, namedRole, type Role, type Stage, targetStanza } from "./cast.ts";
import { needsOfCases, scriptProblems } from "./needs.ts";

/** One run, decided in full and not yet begun. Making it executes nothing and opens no connection. */
export interface Plan {
  suite: Suite;
  config: Config;
  /** The `[run]` settings, with those that the suite's own file holds. */
  settings: Settings["run"];
  output: string;
  info: RunInfo;
  cases: StoredCase[];
  /** Who answers, by the name that a case gives; undefined is the suite's own. Empty where no model is set. */
  targets: Map<string | undefined, Target>;
  /** Who judges, by the name that a check gives; undefined is the default. */
  judges: Map<string | undefined, Target>;
  /** What stands in the way of running it, though not of describing it: a missing key or program. */
  problems: string[];
  redact: Redact;
  /** The run that it finishes. */
  resumes?: Run;
  /** The run whose replies it grades, in place of asking a target. */
  regrades?: Run;
}

/** Every target and judge, once. */
export function everyoneIn({ targets, judges }: Pick<Plan, "targets" | "judges">): Target[] {
  return [...new Set([...targets.values(), ...judges.values()])];
}

export function runSettings(suite: Suite, config: Config): Settings["run"] {
  const own = Object.entries(suite.run ?? {}).filter(
    ([key, value]) => value !== undefined && !config.overridden(`run.${key}`),
  );
  return { ...config.settings.run, ...Object.fromEntries(own) };
}

function barsOf(suite: Suite, config: Config): Bars {
  const set = config.settings.run.fail_under;
  return {
    ...suite.bars,
    fail_under: config.overridden("run.fail_under") ? set : (suite.bars.fail_under ?? set ?? suite.default_bar),
  };
}

export async function makePlan(
  stage: Stage,
  role: Role | undefined,
  cases: StoredCase[],
  options: RunOptions,
  regrades?: Run,
): Promise<Plan> {
  const { suite, config, session } = stage;
  const settings = runSettings(suite, config);
  const needs = await needsOfCases(suite, cases);

  const targets: Plan["targets"] = new Map();
  if (role && !regrades) targets.set(undefined, await cast(stage, role));
  for (const name of new Set(regrades ? [] : cases.map((item) => item.target))) {
    if (name !== undefined) targets.set(name, await cast(stage, namedRole(stage, name)));
  }
  const judges: Plan["judges"] = new Map();
  let self_judged: boolean | undefined;
  // With no model set there is nobody to judge either, and a dry run should not say so twice.
  for (const name of targets.size || regrades || config.settings.judge.model || suite.judge ? needs.judges : []) {
    const judge = judgeRole(stage, name, role);
    self_judged ||= judge.self;
    judges.set(name, await cast(stage, judge));
  }
  refuseBlind(suite, needs.callers, targets);

  const everyone = everyoneIn({ targets, judges });
  const answering = [...targets.values()];
  const identities = (list: Target[]): Record<string, RunInfo["target"]> =>
    Object.fromEntries(list.map((one) => [one.name, one.identity]));
  const loops = cases.some((item) => item.tool_results && targets.get(item.target)?.provider);
  const info: RunInfo = {
    format: 1,
    validia: version,
    started: stampOf(session.started),
    started_ms: session.started,
    name: suite.name,
    suite: displayPath(suite.path, config.cwd),
    description: suite.description,
    model: answering.map((target) => target.name).join(", "),
    target: answering.length === 1 ? answering[0]!.identity : identities(answering),
    judges: judges.size ? identities([...judges.values()]) : undefined,
    judge: judges.size && config.overridden("judge.model") ? config.settings.judge.model : undefined,
    self_judged,
    prompt: suite.prompt,
    prompt_file: suite.prompt_file && displayPath(suite.prompt_file, config.cwd),
    tools: suite.tools,
    grade: suite.grade,
    reps: settings.reps,
    max_steps: loops ? settings.max_steps : undefined,
    bars: barsOf(suite, config),
    reducer: suite.reducer,
    listing: suite.listing,
    listing_title: suite.listing_title,
    cases: cases.length,
    scripts: needs.scripts,
  };
  return {
    suite,
    config,
    settings,
    output: resolve(config.cwd, settings.output),
    info,
    cases,
    targets,
    judges,
    problems: [
      ...accessProblems(everyone, dirname(suite.path), config),
      // A stored run brings its own bar.
      ...(info.bars.fail_under === undefined && !regrades && options.resume === undefined
        ? unreadBars(dirname(suite.path), config.cwd)
        : []),
      ...(await scriptProblems(needs, dirname(suite.path), config, options)),
    ],
    redact: redactor([
      ...everyone.flatMap((target) => target.secrets),
      ...secretsIn(config.env),
      ...cases.flatMap((item) => (item.env ? secretsIn(item.env) : [])),
    ]),
    regrades,
  };
}

function accessProblems(targets: Target[], suiteDir: string, config: Config): string[] {
  const problems = targets.flatMap((target) => target.problems);
  const project = problems.length > 0 && projectElsewhere(suiteDir, config.cwd);
  if (project && kindAt(join(project, ".env")) === "file") {
    problems.push(`${displayPath(join(project, ".env"), config.cwd)} is read only from its own folder; start there`);
  }
  return [...targets.flatMap(({ provider }) => (provider ? misnamedProvider(provider, config) : [])), ...problems];
}

/** `not_calls` would always hold against a target that can report no call. */
function refuseBlind(suite: Suite, callers: Case[], targets: Plan["targets"]): void {
  for (const item of callers) {
    const target = targets.get(item.target);
    if (!target || (target.reports_calls && (!target.provider || suite.tools))) continue;
    const why = target.provider ? "is a plain model with no tools" : "cannot report any";
    const stanza = targetStanza([suite.target ?? "agent"].flat()[0]!);
    throw new SpecError(
      `${displayPath(suite.path)}: case ${item.id} checks tool calls, but ${target.name} ${why}. ` +
        `${target.provider ? "Give the suite `tools`, or use" : "Use"} an agent that reports its calls, in validia.toml:\n\n${stanza}\n`,
    );
  }
}

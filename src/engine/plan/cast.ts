import { basename, dirname } from "node:path";
import { readDotenv } from "../../config/dotenv.ts";
import type { Config } from "../../config/schema.ts";
import type { Suite, TargetSpec } from "../../core/types.ts";
import { displayPath } from "../../lib/files.ts";
import { SpecError } from "../../lib/problems.ts";
import { secretsIn } from "../../lib/redact.ts";
import { suggest } from "../../lib/suggest.ts";
import { quote } from "../../lib/text.ts";
import type { RunInfo } from "../../store/types.ts";
import type { Target } from "../../targets/types.ts";
import type { Session } from "../session.ts";

// Who answers and who judges: names in a suite, a flag or a setting become Targets here.

export interface Stage {
  suite: Suite;
  config: Config;
  session: Session;
}

export interface Role {
  name: string;
  spec: TargetSpec;
  /** Where the spec's relative paths start. */
  dir: string;
  /** The name of the target that judges its answers, where the suite's own files give one. */
  judge?: string;
}

const configs = new WeakMap<Suite, { plain: Config; own: Config }>();

/** The settings with the variables of the suite's own `.env` files. Real variables win, then the nearest file. */
export function configOf({ suite, config }: Pick<Stage, "suite" | "config">): Config {
  if (!suite.files) return config;
  if (configs.get(suite)?.plain !== config) {
    const files = suite.files.filter((file) => basename(file) === ".env").reverse();
    const found = new Map(
      files
        .flatMap((file) => [...readDotenv(file, config.cwd)])
        .filter(([name, { value }]) => value && !(config.env[name] && config.envOrigin(name) === "the environment")),
    );
    const env = { ...config.env, ...Object.fromEntries([...found].map(([name, { value }]) => [name, value])) };
    const envOrigin = (name: string): string => found.get(name)?.place ?? config.envOrigin(name);
    configs.set(suite, { plain: config, own: found.size ? { ...config, env, envOrigin } : config });
  }
  return configs.get(suite)!.own;
}

export async function cast(stage: Stage, { name, spec, dir }: Role): Promise<Target> {
  // A suite's files may define more targets than a run uses, so what is wrong with one counts only now.
  if (Array.isArray(spec.problems)) throw new SpecError(spec.problems);
  const config = configOf(stage);
  // Suites with different `.env` files must not share a target, and the folder is what tells targets apart.
  const own = config !== stage.config;
  const target = await stage.session.target(spec, {
    name,
    dir: own && spec.model ? dirname(stage.suite.path) : dir,
    config,
  });
  if (own) target.secrets = [...new Set([...target.secrets, ...secretsIn(config.env)])];
  return target;
}

/** The spec of the plain model that answers first, if that is what a target is. */
const modelOf = (spec: TargetSpec): TargetSpec | undefined =>
  Array.isArray(spec.fallback) ? modelOf(spec.fallback[0]) : spec.model ? spec : undefined;

/** The target of that name: in the suite's own files first, then in the settings. */
function named({ suite, config }: Stage, name: string): Role | undefined {
  const { targets } = config.settings;
  if (suite.targets && Object.hasOwn(suite.targets, name)) {
    const { judge, ...spec } = suite.targets[name]!;
    return { name, spec, dir: dirname(suite.path), judge: judge as string | undefined };
  }
  return Object.hasOwn(targets, name)
    ? { name, spec: targets[name]!, dir: config.dirOf(`targets.${name}`) }
    : undefined;
}

function modelRole({ config }: Stage, model: string): Role {
  const { temperature, max_tokens, effort, params } = config.settings;
  return { name: model, spec: { model, temperature, max_tokens, effort, params }, dir: config.cwd };
}

export function targetStanza(name: string): string {
  return `[targets.${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}]\ncommand = ["./agent"]\nreply = "json"`;
}

export function namedRole(stage: Stage, name: string): Role {
  const role = named(stage, name);
  if (role) return role;
  const known = Object.keys({ ...stage.suite.targets, ...stage.config.settings.targets });
  const cure = `Name a model with -m, unless a check looks at tool calls, or add to validia.toml:\n\n${targetStanza(name)}\n`;
  throw new SpecError(
    `${displayPath(stage.suite.path)}: no target is named ${quote(name)}; ${suggest(name, known)}\n${cure}`,
  );
}

/** Who answered in an earlier run, as far as today's files still know. */
export function formerRole(stage: Stage, { model, target }: RunInfo): Role | undefined {
  return named(stage, model) ?? (typeof target.model === "string" ? modelRole(stage, target.model) : undefined);
}

/** Who answers, a run each. An undefined entry means that only the cases' own targets do, or that no model is set. */
export function answerers(stage: Stage, models: string[], targets: string[]): (Role | undefined)[] {
  const { suite, config } = stage;
  if (suite.cases.every((item) => item.target)) return [undefined];
  const asked = [...targets.map((name) => namedRole(stage, name)), ...models.map((model) => modelRole(stage, model))];
  if (targets.length) return asked;

  const own = [suite.target ?? []].flat();
  if (models.length) {
    // A model can stand in for another, or for a missing target, but without a prompt it is no stand-in for an agent.
    const agents = own
      .flatMap((name) => named(stage, name) ?? [])
      .filter((role) => !modelOf(role.spec) && !role.spec.problems && suite.prompt === undefined);
    for (const { name } of agents) {
      stage.session.emit({
        type: "note",
        message: `${suite.name} has no prompt for -m, so its own target ${name} answers`,
      });
    }
    return own.length && agents.length === own.length ? agents : [...agents, ...asked];
  }
  const { model } = config.settings;
  const fallback = model === undefined ? undefined : modelRole(stage, model);
  return own.length
    ? own.map((name) => (name === "default" ? (named(stage, name) ?? fallback) : namedRole(stage, name)))
    : [fallback];
}

/** The judge that the answering target names. A model that stands in for a target keeps that one's judge. */
function namedJudge(stage: Stage, answerer?: Role): string | undefined {
  if (answerer && named(stage, answerer.name)) return answerer.judge;
  const { target, cases } = stage.suite;
  const judge = named(stage, cases[0]?.target ?? [target ?? ""].flat()[0]!)?.judge;
  return answerer && judge && named(stage, judge)?.spec.problems ? undefined : judge;
}

/**
 * The judge for checks that name `wanted`, or none. `--judge` outranks a check's own choice, then comes the suite's,
 * the setting, and last the model under test. There is never a judge from a vendor that nobody named.
 */
export function judgeRole(stage: Stage, wanted: string | undefined, answerer?: Role): Role & { self?: boolean } {
  const { suite, config } = stage;
  const { model, ...tuning } = config.settings.judge;
  const name = config.overridden("judge.model")
    ? model
    : (wanted ?? suite.judge ?? namedJudge(stage, answerer) ?? model);
  if (name !== undefined) return named(stage, name) ?? { name, spec: { ...tuning, model: name }, dir: config.cwd };
  const own = answerer && modelOf(answerer.spec);
  if (!own) {
    throw new SpecError(`${displayPath(suite.path)}: its checks need a judge; add --judge MODEL, or set judge.model`);
  }
  // The same model and access, but not the parameters under test: a tight cap or a forced format would spoil a verdict.
  const { temperature: _t, max_tokens: _m, effort: _e, params: _p, ...access } = own;
  return { ...answerer, spec: { ...access, ...tuning }, self: true };
}

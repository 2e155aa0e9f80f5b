import { dirname } from "node:path";
import { displayPath } from "../base/files.ts";
import { SpecError } from "../base/problems.ts";
import { suggest } from "../base/suggest.ts";
import { quote } from "../base/text.ts";
import type { Config } from "../settings/schema.ts";
import type { Suite, TargetSpec } from "../suite/types.ts";
import type { Target } from "../targets/types.ts";
import type { Session } from "./session.ts";
import type { RunInfo } from "./types.ts";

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
}

export function cast({ session, config }: Stage, { name, spec, dir }: Role): Promise<Target> {
  return session.target(spec, { name, dir, config });
}

/** The target of that name: in the suite's own files first, then in the settings. */
function named({ suite, config }: Stage, name: string): Role | undefined {
  const { targets } = config.settings;
  if (suite.targets && Object.hasOwn(suite.targets, name))
    return { name, spec: suite.targets[name]!, dir: dirname(suite.path) };
  return Object.hasOwn(targets, name)
    ? { name, spec: targets[name]!, dir: config.dirOf(`targets.${name}`) }
    : undefined;
}

export function modelRole({ config }: Stage, model: string): Role {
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
  const cure = `Name a model with -m, or add to validia.toml:\n\n${targetStanza(name)}\n`;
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
      .filter((role) => !role.spec.model && suite.prompt === undefined);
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

/**
 * The judge for checks that name `wanted`, or none. `--judge` outranks a check's own choice, then comes the suite's,
 * the setting, and last the model under test. There is never a judge from a vendor that nobody named.
 */
export function judgeRole(stage: Stage, wanted: string | undefined, answerer?: Role): Role & { self?: boolean } {
  const { suite, config } = stage;
  const { model, ...tuning } = config.settings.judge;
  const name = config.overridden("judge.model") ? model : (wanted ?? suite.judge ?? model);
  if (name !== undefined) return named(stage, name) ?? { name, spec: { ...tuning, model: name }, dir: config.cwd };
  if (!answerer?.spec.model) {
    throw new SpecError(`${displayPath(suite.path)}: its checks need a judge; add --judge MODEL, or set judge.model`);
  }
  // The same model and access, but not the parameters under test: a tight cap or a forced format would spoil a verdict.
  const { temperature: _t, max_tokens: _m, effort: _e, params: _p, ...access } = answerer.spec;
  return { ...answerer, spec: { ...access, ...tuning }, self: true };
}

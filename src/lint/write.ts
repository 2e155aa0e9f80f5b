// The commands that write a project's rule files. Each tests what it wrote, and removes it if a case fails.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { displayPath, writing } from "../lib/files.ts";
import type { Table } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { quote } from "../lib/text.ts";
import { tomlPairs } from "../lib/toml-text.ts";
import { parseWith } from "../lib/validate.ts";
import { isNormalized } from "./hits.ts";
import type { LayeredRule } from "./layers.ts";
import { loadRules } from "./load.ts";
import { identify } from "./model.ts";
import { findRule, type RuleOptions } from "./pack.ts";
import { isRule, NAME, NAME_RULE, type ProjectFile, scanProject, TARGET } from "./project.ts";
import { type Proof, verifyRules } from "./prove.ts";
import { compareVersions, VERSION } from "./releases.ts";
import { RULE_DEFAULTS, type RuleFields } from "./rule.ts";
import { FILES, readAs } from "./schema.ts";

/** Where to write: `folder` is `rules` by default, and with no model or target the folder is `default`. */
export interface WriteOptions extends RuleOptions {
  /** With `model`: its provider's folder. */
  vendor?: boolean;
  version?: string;
}

export interface Written {
  rule: string;
  /** Empty when the proof failed, as nothing is then kept. */
  files: string[];
  proof: Proof;
}

/** The target folder that a model, a vendor or a target names. */
function ruleTarget({ model, vendor, target }: Pick<WriteOptions, "model" | "vendor" | "target">): string {
  if (model !== undefined && target !== undefined) throw new SpecError("give a model or a target, not both");
  if (model === undefined) {
    if (vendor) throw new SpecError("--vendor needs a model to take the provider from; add -m");
    if (TARGET.test((target ??= "default"))) return target;
    throw new SpecError(`${quote(target)} is not a target; write default, PROVIDER/default or PROVIDER/MODEL`);
  }
  const { provider, model: typed, maker, name } = identify(model);
  const folder = provider === maker && /^[\w.-]+$/.test(typed) ? typed : name;
  return ruleTarget({ target: `${maker}/${vendor ? "default" : folder}` });
}

/** The problems without the names of these files, which are about to be removed. */
function withoutPlaces({ problems }: SpecError, paths: string[]): SpecError {
  function unplaced(problem: string): string {
    const file = paths.map((path) => displayPath(path)).find((one) => problem.startsWith(`${one}:`));
    return file ? problem.slice(file.length).replace(/^(:\d+)?: /, "") : problem;
  }
  return new SpecError(problems.map(unplaced));
}

/** `compose` gives the file's keys and cases, from the rule as it is now and the folder's newest file. */
function write(
  name: string,
  options: WriteOptions,
  compose: (rule: LayeredRule, previous?: ProjectFile) => RuleFields & Table,
  isNew = false,
): Written {
  const place = { ...options, target: ruleTarget(options), folder: resolve(options.folder ?? "rules") };
  const { target, folder, version = "1.0.0" } = place;
  if (!VERSION.test(version)) throw new SpecError(`--version: expected X.Y.Z, such as 1.1.0, got ${quote(version)}`);
  const before = loadRules(place);
  if (isNew && before.ids.includes(name))
    throw new SpecError(`${name} exists; use \`rules extend\` or \`rules replace\``);
  const rule = isNew ? ({ id: name, later_id: name } as LayeredRule) : findRule(before, name);
  const previous = scanProject(folder).find((file) => file.id === rule.id && file.target === target);
  const { fires = [], quiet = [], ...keys } = compose(rule, previous);
  if (previous && (!options.version || compareVersions(version, previous.version) <= 0)) {
    const next = previous.version.replace(/\d+\.\d+$/, (rest) => `${parseInt(rest) + 1}.0`);
    const cure = `edit it, or add a higher version with --version ${next}`;
    throw new SpecError(`${displayPath(previous.path)} exists; ${cure}`);
  }

  const stem = join(previous ? dirname(previous.path) : join(folder, rule.id, target), version);
  const files = new Map([[`${stem}.toml`, tomlPairs(parseWith(FILES.rule, keys))]]);
  if (fires.length || quiet.length)
    files.set(`${stem}.cases.toml`, tomlPairs(parseWith(FILES.cases, { fires, quiet })));
  const made = writing(dirname(stem), () => mkdirSync(dirname(stem), { recursive: true }));
  let kept = false;
  try {
    for (const [path, text] of files) writing(path, () => writeFileSync(path, text));
    const proof = { ...verifyRules(loadRules(place), rule), target };
    kept = !proof.failures.length;
    return { rule: rule.id, files: kept ? [...files.keys()].map((path) => displayPath(path)) : [], proof };
  } catch (error) {
    throw error instanceof SpecError ? withoutPlaces(error, [...files.keys()]) : error;
  } finally {
    if (!kept) for (const path of made ? [made] : files.keys()) rmSync(path, { recursive: true, force: true });
  }
}

const given = (fields: RuleFields): RuleFields =>
  Object.fromEntries(
    Object.entries(fields).filter(([, value]) => (Array.isArray(value) ? value.length : value !== undefined)),
  );

/** Changes some keys of a rule, or adds cases to it. */
export function extendRule(id: string, fields: RuleFields, options: WriteOptions = {}): Written {
  if (!Object.keys(given(fields)).length)
    throw new SpecError("nothing to change; give a field such as --severity, or a case");
  return write(id, options, (rule, previous) => {
    const old = previous && readAs("rule", previous.path).data;
    const cases = previous?.cases ? readAs("cases", previous.cases).data : { fires: [], quiet: [] };
    if (!rule.enabled && !previous)
      throw new SpecError(`${rule.id} is switched off here; \`rules replace\` switches it on`);
    const hasKeys = old && old.enabled !== false && !old.from;
    return {
      ...(hasKeys ? { ...old, released: undefined, changes: undefined } : { extend: true }),
      ...given(fields),
      fires: [...cases.fires, ...(fields.fires ?? [])],
      quiet: [...cases.quiet, ...(fields.quiet ?? [])],
    };
  });
}

/** Copies a rule whole, as the target reads it, to be edited. */
export function replaceRule(id: string, options: WriteOptions = {}): Written {
  return write(id, options, ({ id, later_id: _later, enabled: _on, history: _history, tiers, otherwise, ...rule }) => {
    if (!rule.pattern) throw new SpecError(`${id} has no pattern to copy; use \`rules extend\` or \`rules disable\``);
    rule.normalize = isNormalized({ id, otherwise, ...rule });
    const unusual = Object.entries(rule).filter(([key, value]) => `${(RULE_DEFAULTS as Table)[key]}` !== `${value}`);
    const copy = { ...Object.fromEntries(unusual), severity: rule.severity };
    if (!tiers.length || !/(?:^|\/)default$/.test(ruleTarget(options))) return copy;
    const { severity } = tiers[0]!;
    if (tiers.some((tier) => tier.severity !== severity)) {
      throw new SpecError(`${id} has more severities here than one file can hold; replace it for one model, with -m`);
    }
    return { ...copy, severity, models: tiers.flatMap((tier) => tier.models), otherwise };
  });
}

export function disableRule(id: string, options: WriteOptions = {}): Written {
  return write(id, options, (rule, previous) => {
    // Only a folder's newest file is read, so a newer one there would leave no rule to switch off.
    if (!previous || rule.history.length > 1) return { enabled: false };
    throw new SpecError(
      `${rule.id} is defined in ${displayPath(dirname(previous.path))}; to switch it off, remove that folder`,
    );
  });
}

/** Reads a core rule as it was at an earlier release. */
export function fallBack(id: string, release: string, options: WriteOptions = {}): Written {
  return write(id, options, () => ({ from: release }));
}

export function checkNewId(id: string): void {
  const parts = id.split("/");
  if (parts.length !== 2 || !parts.every((part) => NAME.test(part))) {
    throw new SpecError(`${quote(id)} is not an id; write CATEGORY/NAME, and ${NAME_RULE}`);
  }
  if (!isRule({ id })) throw new SpecError(`the name ${quote(parts[1])} is reserved; choose another`);
}

export function newRule(id: string, fields: RuleFields, options: WriteOptions = {}): Written {
  checkNewId(id);
  const lacks = ["pattern", "fix", "fires", "quiet"].filter((key) => !(key in given(fields)));
  if (lacks.length) throw new SpecError(`a new rule needs ${lacks.map((key) => `--${key}`).join(", ")}`);
  return write(id, options, () => given(fields), true);
}

import { excerptOf } from "./excerpt.ts";
import { severityFor } from "./layers.ts";
import { findIn } from "./match.ts";
import { readerFor } from "./model.ts";
import { buildPack, type RulePack } from "./pack.ts";
import { prepare, type Prose } from "./prose.ts";
import { type Finding, type Rule, RULE_DEFAULTS, type Scope } from "./rule.ts";

export interface TextOptions {
  /** A parameter's description is read as a tool's, except that nothing is required of it. Default: `prompt`. */
  scope?: Scope | "parameter";
  /** A bare model name to settle severities for, in place of the pack's own model. */
  model?: string;
}

export const byPlace = (a: Finding, b: Finding): number =>
  a.line - b.line || a.column - b.column || (a.rule < b.rule ? -1 : a.rule > b.rule ? 1 : 0);

/** A text made ready for a pack, so that no excerpt shows what any of its secret rules match. */
export const prepareFor = (text: string, pack: RulePack): Prose => prepare(text, pack.secret_rules);

export function lintProse(prose: Prose, pack: RulePack, { scope = "prompt", model }: TextOptions = {}): Finding[] {
  const parameter = scope === "parameter";
  const names = model === undefined ? undefined : readerFor(model.includes(":") ? model : `any:${model}`).names;
  return pack.rules
    .filter((rule) => rule.scope.includes(parameter ? "tool_description" : scope) && !(parameter && rule.missing))
    .flatMap((rule) => {
      // A sample value is how providers' own guides describe a parameter.
      if (parameter && rule.id === "tools/examples-in-tool") return findIn({ ...rule, severity: "info" }, prose);
      return findIn(names ? { ...rule, severity: severityFor(rule, names) } : rule, prose);
    })
    .sort(byPlace);
}

/** The findings in one text, in order. */
export function lintText(text: string, pack: RulePack = buildPack(), options?: TextOptions): Finding[] {
  return lintProse(prepareFor(text, pack), pack, options);
}

const WHOLE: Rule = { ...RULE_DEFAULTS, id: "", fix: "", pattern: "(?s).+", verbatim: true };

/** Any text as a finding may show it: on one line, cut short, and with its secrets hidden. */
export function safeExcerpt(text: string, pack: RulePack): string {
  return findIn(WHOLE, prepareFor(text, pack))[0]?.excerpt ?? "";
}

/** A message, which may quote a broken file, with its credentials hidden. */
export const hideSecrets = (message: string): string =>
  message.replace(/.+/g, (line) => {
    const shown = excerptOf({ start: 0, end: line.length }, WHOLE, prepare(line));
    return shown.includes("[redacted]") ? shown : line;
  });

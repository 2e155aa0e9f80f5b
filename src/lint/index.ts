// The linter's part of the library.
import { core } from "./core.ts";
import { loadRules } from "./load.ts";
import { type RuleOptions, type RulePack } from "./pack.ts";
import { type Proof, verifyProject } from "./prove.ts";
import { compareVersions } from "./releases.ts";
import type { Release } from "./rule.ts";

export { type FileFinding, lintFiles, type LintOptions, type LintReport } from "./files.ts";
export { toSarif } from "./formats.ts";
export type { LayeredRule } from "./layers.ts";
export { loadRules } from "./load.ts";
export { findRule, type RuleOptions, type RulePack, selectRules } from "./pack.ts";
export { coreTargets, type Proof, verifyProject, verifyRules } from "./prove.ts";
export type { Finding as LintFinding, Guidance, Release, Scope, Severity } from "./rule.ts";
export { lintText } from "./text.ts";
export { disableRule, extendRule, fallBack, newRule, replaceRule, ruleTarget, type Written } from "./write.ts";

/** The core alone, whatever a project holds. */
export const defaultRules = (model?: string, pins?: RuleOptions["pins"]): RulePack => loadRules({ model, pins });

export const verifyCore = (): Proof[] => verifyProject();

export const coreCategories = (): string[] => [...core.categories];

/** The ids of the core's rules, or of one category's. */
export function coreRules(category?: string): string[] {
  return core.rules.map(({ id }) => id).filter((id) => !category || id.startsWith(`${category}/`));
}

/** Newest first. */
export function coreReleases(category?: string): Release[] {
  const releases = core.releases.filter((release) => !category || release.category === category);
  return releases.sort((a, b) => compareVersions(b.version, a.version));
}

export const coreVersions = (category?: string): string[] => [
  ...new Set(coreReleases(category).map((one) => one.version)),
];

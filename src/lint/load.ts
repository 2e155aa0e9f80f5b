import { core } from "./core.ts";
import { buildPack, type RuleOptions, type RulePack, selectRules } from "./pack.ts";
import { applyProject } from "./project-read.ts";
import { categoryOf, compareVersions } from "./releases.ts";
import type { Release } from "./rule.ts";

/** The core's rules as one model reads them, with the changes that a project's folder makes. */
export const loadRules = (options?: RuleOptions): RulePack => buildPack(options, applyProject);

/** The releases of the core's categories, or of some of them, newest first. */
export function coreReleases(categories?: string[]): Release[] {
  const wanted = new Set(selectRules(buildPack(), { categories }).rules.map(({ id }) => categoryOf(id)));
  return core.releases
    .filter((release) => wanted.has(release.category))
    .sort((a, b) => compareVersions(b.version, a.version));
}

import { join } from "node:path";
import type { Config } from "../config/schema.ts";
import { core } from "./core.ts";
import { fromCore, type LayeredRule, severityFor } from "./layers.ts";
import { lookupAt, lookupFor } from "./model.ts";
import { type RuleOptions, type RulePack, selectRules } from "./pack.ts";
import { applyProject } from "./project-read.ts";
import { isRule, scanProject } from "./project.ts";
import { categoryOf, chooseReleases, compareVersions, newest, releaseOf, releasesLabel } from "./releases.ts";
import type { Release } from "./rule.ts";
import { SUITE_RULES } from "./suite-rules.ts";

/** The project's rules folder, pins and model, as `loadRules` takes them. */
export function projectRules({ cwd, settings, origin }: Config): RuleOptions {
  return { folder: join(cwd, "rules"), pins: settings.lint.rules, model: settings.model, origin };
}

/** The core's rules as one model reads them, with the changes that a project's folder makes. */
export function loadRules(options: RuleOptions = {}): RulePack {
  const { target, folder } = options;
  const { label: model, chain, names } = target ? lookupAt(target) : lookupFor(options.model);
  const releases = chooseReleases(options.pins ?? {}, options.origin);
  const files = scanProject(folder);

  const shipped = [...core.rules, ...SUITE_RULES];
  const layered = new Map<string, LayeredRule>();
  for (const one of shipped) {
    const rule = fromCore(one, chain, releaseOf(one, releases));
    if (rule) layered.set(rule.id, rule);
  }
  const project = applyProject(files, layered, chain);
  const own = files.filter(isRule).map(({ id }) => id);
  const ids = [...new Set([...shipped.map(({ id }) => id), ...own.sort()])];
  const categories = new Set([...core.categories, ...ids.map(categoryOf).sort()]);
  const all = [...categories]
    .flatMap((category) => ids.filter((id) => categoryOf(id) === category))
    .flatMap((id) => layered.get(id) ?? [])
    .map((rule) => ({ ...rule, severity: severityFor(rule, names) }));

  const guidance = core.categories.flatMap((category) =>
    chain.flatMap((at) => {
      const notes = core.guidance.filter((note) => note.category === category && note.target === at);
      return newest(notes, releases.get(category)) ?? [];
    }),
  );
  return {
    label: `${releasesLabel(releases)}${model ? ` for ${model}` : ""}${files.length ? " + rules/" : ""}`,
    model,
    rules: all.filter((rule) => rule.enabled && rule.pattern),
    suite_rules: all.filter((rule) => rule.enabled && !rule.pattern),
    off: all.filter((rule) => !rule.enabled),
    secret_rules: all.filter((rule) => rule.secret),
    ids: [...new Set([...ids, ...core.rules.map((rule) => rule.later_id)])],
    examples: project.examples,
    guidance: [...guidance, ...project.guidance],
  };
}

/** The releases of the core's categories, or of some of them, newest first. */
export function coreReleases(categories?: string[]): Release[] {
  const wanted = new Set(selectRules(loadRules(), { categories }).rules.map(({ id }) => categoryOf(id)));
  return core.releases
    .filter((release) => wanted.has(release.category))
    .sort((a, b) => compareVersions(b.version, a.version));
}

import { type Issue, SpecError } from "../lib/problems.ts";
import { problemsIn } from "../lib/source.ts";
import { suggest } from "../lib/suggest.ts";
import { quote } from "../lib/text.ts";
import type { LayeredRule } from "./layers.ts";
import type { ProjectFile } from "./project.ts";
import { categoryOf, nameOf } from "./releases.ts";
import type { Scope, Severity } from "./rule.ts";
import { readAs } from "./schema.ts";

/** A whole prompt, and exactly which of its category's rules fire on it. */
export interface Example {
  name: string;
  file: string;
  category: string;
  text: string;
  scope: Scope;
  model?: string;
  fires: { rule: string; severity?: Severity; count?: number }[];
}

/**
 * The examples of a file that still hold. `later` has the layers applied after its folder, which may have changed what
 * an example shows; `others` has the project's rules for every model.
 */
export function readExamples(
  file: ProjectFile,
  rules: LayeredRule[],
  later: LayeredRule[],
  others: ProjectFile[],
): Example[] {
  const source = readAs("examples", file.path);
  const category = categoryOf(file.id);
  const members = rules.filter((rule) => [rule.id, rule.later_id].some((id) => categoryOf(id) === category));
  const known = [...members, ...others.filter(({ id }) => categoryOf(id) === category)].map(({ id }) => id);
  const folderModel = file.target.split("/").find((part, at) => at && part !== "default");
  const redefined = later.some(
    ({ id, history }) => known.includes(id) && / (?:replace|from .*)$/.test(history.at(-1)!),
  );
  const issues: Issue[] = [];
  const examples = source.data.examples.flatMap(({ fires, counts, model = folderModel, ...example }, at) => {
    const severities = new Map(Array.isArray(fires) ? fires.map((name) => [name, undefined]) : Object.entries(fires));
    let stale = redefined;
    const expected = [...new Set([...severities.keys(), ...Object.keys(counts)])].map((name) => {
      const rule = members.find(({ id, later_id }) => [id, later_id, nameOf(id)].includes(name));
      if (!rule && !known.some((id) => id === name || nameOf(id) === name)) {
        const message = `${quote(name)} is not a rule of ${category}; ${suggest(name, new Set(known.map(nameOf)))}`;
        issues.push({ path: ["examples", at, severities.has(name) ? "fires" : "counts"], message });
      }
      const severity = severities.get(name);
      stale ||= !rule?.enabled || (!!severity && later.some(({ id }) => id === rule.id));
      return { rule: rule?.id ?? name, severity, count: Object.hasOwn(counts, name) ? counts[name] : undefined };
    });
    return stale ? [] : [{ ...example, file: source.file, category, model, fires: expected }];
  });
  if (issues.length) throw new SpecError(problemsIn(source, issues));
  return examples;
}

import { sum } from "../lib/collections.ts";
import { SpecError } from "../lib/problems.ts";
import { suggest } from "../lib/suggest.ts";
import { count, quote } from "../lib/text.ts";
import { core } from "./core.ts";
import type { Example } from "./examples.ts";
import { safeExcerpt } from "./excerpt.ts";
import type { LayeredRule } from "./layers.ts";
import { loadRules } from "./load.ts";
import { findIn } from "./match.ts";
import { type RuleOptions, type RulePack, selectRules } from "./pack.ts";
import { scanProject } from "./project.ts";
import { prepare } from "./prose.ts";
import { categoryOf } from "./releases.ts";
import { lintText } from "./text.ts";

export interface Proof {
  /** The model or target, or `default`. */
  target: string;
  rules: number;
  cases: number;
  examples: number;
  /** `subject` is a rule's id, or an example's file and name. */
  failures: { subject: string; problem: string }[];
}

function caseProblems(rule: LayeredRule, pack: RulePack): string[] {
  return (["fires", "quiet"] as const).flatMap((kind) =>
    rule[kind].flatMap((text) => {
      const [hit] = findIn(rule, prepare(text, pack.secret_rules));
      if (!!hit === (kind === "fires")) return [];
      const shown = quote(safeExcerpt(text, pack));
      return hit ? `should be quiet on ${shown}, but found ${quote(hit.excerpt)}` : `should fire on ${shown}`;
    }),
  );
}

function exampleProblems({ text, scope, model, category, fires }: Example, pack: RulePack): string[] {
  const problems = (key: "id" | "later_id"): string[] => {
    const rules = pack.rules.filter((rule) => categoryOf(rule[key]) === category);
    const found = lintText(text, { ...pack, rules }, { scope, model: model ?? "none" });
    const unlisted = new Set(found.map(({ rule }) => rule));
    const wrong = fires.flatMap(({ rule, severity, count: wanted }) => {
      const hits = found.filter((finding) => finding.rule === rule);
      unlisted.delete(rule);
      if (wanted === undefined && !hits.length) return `${rule} should fire`;
      if (wanted !== undefined && wanted !== hits.length)
        return `${rule} gave ${count(hits.length, "finding")}, not ${wanted}`;
      return severity && hits[0] && hits[0].severity !== severity
        ? `${rule} is ${hits[0].severity}, not ${severity}`
        : [];
    });
    return [...wrong, ...[...unlisted].map((rule) => `${rule} fires but is not listed`)];
  };
  // A category has other members by the rules' second ids. An example passes if it holds for either membership.
  const first = problems(category === "instructions" ? "later_id" : "id");
  return first.length && problems("later_id").length ? first : [];
}

/** Tries every case and example of a pack; or, with `only`, that rule's cases and its category's examples. */
export function verifyRules(pack: RulePack, only?: Pick<LayeredRule, "id" | "later_id">): Proof {
  const rules = pack.rules.filter(({ id }) => !only || id === only.id);
  const examples = pack.examples.filter(
    ({ category }) => !only || [only.id, only.later_id].map(categoryOf).includes(category),
  );
  return {
    target: pack.model ?? "default",
    rules: rules.length,
    cases: sum(rules, (rule) => rule.fires.length + rule.quiet.length),
    examples: examples.length,
    failures: [
      ...rules.flatMap((rule) => caseProblems(rule, pack).map((problem) => ({ subject: rule.id, problem }))),
      ...examples.flatMap((example) =>
        exampleProblems(example, pack).map((problem) => ({
          subject: `${example.file} ${quote(example.name)}`,
          problem,
        })),
      ),
    ],
  };
}

export function failureLines({ target, failures }: Proof): string[] {
  return failures.map(({ subject, problem }) => `FAIL  ${subject}  [${target}]  ${problem}`);
}

export function proofLine({ target, rules, cases, examples, failures }: Proof): string {
  const outcome = failures.length ? `${failures.length} failed` : "all pass";
  return `${target}: ${count(rules, "rule")}, ${count(cases, "case")}, ${count(examples, "example")}: ${outcome}`;
}

interface ProveOptions extends Omit<RuleOptions, "model" | "target"> {
  /** By default, every target of the core and of the project. */
  targets?: string[];
  categories?: string[];
}

/** Proves the rules as each target reads them. */
export function verifyProject({ targets = [], categories, ...options }: ProveOptions = {}): Proof[] {
  const layers = [...core.rules.flatMap((rule) => rule.layers), ...core.guidance, ...scanProject(options.folder)];
  const all = [...new Set(["default", ...layers.map(({ target }) => target).sort()])];
  const unknown = targets.filter((target) => !all.includes(target));
  if (unknown.length)
    throw new SpecError(unknown.map((one) => `no rule has the target ${quote(one)}; ${suggest(one, all)}`));
  return (targets.length ? targets : all).map((target) => ({
    ...verifyRules(selectRules(loadRules({ ...options, target }), { categories })),
    target,
  }));
}

import { dirname, join } from "node:path";
import * as z from "zod";
import { isTable, toJson } from "../../base/json.ts";
import type { Issue } from "../../base/problems.ts";
import { suggest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { table, text } from "../../base/validate.ts";
import { keepText, readYaml } from "../../base/yaml.ts";
import { readChecks } from "../../checks/read.ts";
import type { Check } from "../../suite/types.ts";
import { field_accuracy } from "./fields.ts";
import { codeJudge, customJudge, JUDGES, llmJudge } from "./judges.ts";
import { attempt, fail, locate, parse, type Place, under } from "./project.ts";
import { rubricOf } from "./rubrics.ts";
import { any, entry, fraction, list, LISTS } from "./schema.ts";
import { MEASURES, PASS_MARK, type Scope, STRINGS, translation, type Translation } from "./values.ts";

const aggregatorSchema = z
  .object({
    type: text,
    weights: z.record(z.string(), z.number().min(0)),
    threshold: fraction,
    path: text,
    command: any,
    script: any,
    cwd: any,
    target: any,
    prompt: any,
  })
  .partial()
  .loose();

const composite = translation(
  { assertions: list.optional(), assert: list.optional(), evaluators: list.optional(), aggregator: table.default({}) },
  (given, scope, at) => {
    const place = under(at, "aggregator");
    const aggregator = parse(scope.project, aggregatorSchema, given.aggregator, place) ?? {};
    const { weights = {}, threshold, path, ...rest } = aggregator;
    const type = (aggregator.type ?? "weighted_average").replaceAll("-", "_");
    const before = scope.project.problems.size;
    const checks = listsIn(given, at).flatMap((each) => translateList(scope, ...each).map(({ check }) => check));
    if (!checks.length) return fail(scope.project, at, "has no member; list them under `assertions`");
    const names = checks.flatMap(({ name }) => name ?? []);
    for (const name of Object.keys(weights)) {
      if (!names.includes(name) && scope.project.problems.size === before)
        fail(scope.project, under(place, "weights", name), `no member has this name; ${suggest(name, names)}`);
    }
    for (const check of checks) if (Object.hasOwn(weights, check.name ?? "")) check.weight = weights[check.name!];

    if (type === "weighted_average") return { checks, threshold: PASS_MARK };
    if (type === "threshold") {
      if (!threshold) return fail(scope.project, under(place, "threshold"), "needs the share that must pass, above 0");
      const members = checks.map((check) =>
        check.partial || check.checks ? { min_score: PASS_MARK, ...check } : check,
      );
      // The threshold decides: met, it earns full marks; missed, it fails the test.
      const required = !given.negate && given.weight !== 0;
      return { checks: [{ checks: members, aggregate: "share", threshold }], aggregate: "share", required };
    }
    const judge = /^code_(judge|grader)$/.test(type) ? codeJudge : /^llm_(judge|grader)$/.test(type) && llmJudge;
    const known = ["weighted_average", "threshold", "code-grader", "llm-grader"];
    if (!judge) return fail(scope.project, under(place, "type"), `unknown aggregator; ${suggest(type, known)}`);
    const aggregate = judge.run({ ...(path && { command: path }), ...rest }, scope, place);
    return (
      aggregate && {
        checks,
        aggregate: aggregate.judge === true && !aggregate.template ? { ...aggregate, sees: [] } : aggregate,
      }
    );
  },
);

const typed = entry.required({ type: true });
const TYPES: Record<string, Translation> = { ...STRINGS, ...MEASURES, field_accuracy, ...JUDGES, composite };

/** Each list of assertions in a table. AgentV reads only the first; we run them all. */
export function listsIn(holder: Partial<Record<(typeof LISTS)[number], unknown[]>>, at: Place): [unknown[], Place][] {
  return LISTS.flatMap((key) => (holder[key] ? [[holder[key], under(at, key)] as [unknown[], Place]] : []));
}

function translate(scope: Scope, given: unknown, at: Place): Check | undefined {
  const { project } = scope;
  const options = parse(project, typed, given, at, true);
  if (!options || !isTable(given)) return undefined;
  const type = options.type.replaceAll("-", "_");
  const kind = Object.hasOwn(TYPES, type) ? TYPES[type] : customJudge(project, options.type);
  if (!kind) {
    // The nearest name to `not_contains` means the opposite.
    const cure =
      type.startsWith("not_") && Object.hasOwn(TYPES, type.slice(4))
        ? `write \`type: ${type.slice(4)}\` with \`negate: true\``
        : `${suggest(type, Object.keys(TYPES))} (a type of your own is a file in .agentv/assertions/)`;
    return fail(project, under(at, "type"), `unknown type ${quote(options.type)}; ${cure}`);
  }
  const check = kind.run(keepText(given, "value"), scope, at);
  if (!check) return undefined;

  const { name, weight, required, negate, min_score } = options;
  const graded = !Object.hasOwn(STRINGS, type);
  const gate = typeof required === "number" ? required : required ? scope.threshold : negate ? PASS_MARK : undefined;
  const mark = min_score ?? gate;
  if (name) check.name = name;
  if (weight !== undefined) check.weight = weight;
  if (negate) check.negate = !check.negate;
  if (required && mark) check.required = true;
  if (mark && graded) check.min_score = mark;
  return check;
}

function included(scope: Scope, name: unknown, at: Place, trail: string[]): Translated[] {
  const { project } = scope;
  if (typeof name !== "string") return fail(project, at, "expected a template's name or path") ?? [];
  const file = /[\\/]|\.ya?ml$/.test(name) ? name : join(".agentv/templates", `${name}.yaml`);
  const path = locate(project, file, at, "file", trail.length ? dirname(trail.at(-1)!) : undefined);
  if (!path) return [];
  if (trail.length >= 3) return fail(project, at, "includes nest deeper than 3, or in a circle; flatten them") ?? [];
  if (!scope.templates.has(path))
    scope.templates.set(
      path,
      attempt(project, () => readYaml(path)),
    );
  const source = scope.templates.get(path);
  const top = source && { source, path: [] };
  const template = top && parse(project, z.object({ assertions: list.min(1) }), source.data, top);
  return template ? translateList(scope, template.assertions, under(top, "assertions"), [...trail, path]) : [];
}

interface Translated {
  check: Check;
  at: Place;
}

/** Bare strings become one rubric, where the first of them stood, which weighs as much as they would apart. */
function translateList(scope: Scope, given: unknown[], at: Place, trail: string[] = []): Translated[] {
  const bare = given.filter((each) => typeof each === "string");
  const first = given.findIndex((each) => typeof each === "string");
  return given.flatMap((each, index) => {
    const place = under(at, index);
    if (isTable(each) && "include" in each) return included(scope, each.include, under(place, "include"), trail);
    const rubric = index === first && rubricOf(scope, bare, at);
    const check =
      typeof each === "string" ? rubric && { ...rubric, weight: bare.length } : translate(scope, each, place);
    return check ? { check, at: place } : [];
  });
}

/** The types that mean the same in every test. Large files repeat them, so each is translated once. */
const CONSTANT = new Set([...Object.keys(STRINGS), "tool_trajectory", "code_judge", "code_grader"]);
const isConstant = (given: unknown): boolean =>
  isTable(given) && CONSTANT.has(`${keepText(given, "value").type}`.replaceAll("-", "_"));

/** Lists of assertions as checks. The engine then reads each, so that a bad pattern is reported where it was written. */
export async function checksOf(scope: Scope, lists: [unknown[], Place][]): Promise<Check[]> {
  const { project, known, threshold } = scope;
  const checks: Check[] = [];
  for (const [given, place] of lists) {
    const key = given.every(isConstant) ? toJson([given, threshold]) : "";
    const own = known.get(key) ?? [];
    for (const { check, at } of known.has(key) ? [] : translateList(scope, given, place)) {
      const issues: Issue[] = [];
      own.push(...(await readChecks([check], issues, [], { any_path: true })));
      for (const { message } of issues) fail(project, at, message);
    }
    if (key && !project.problems.size) known.set(key, own);
    checks.push(...own);
  }
  return checks;
}

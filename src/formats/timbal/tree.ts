import * as z from "zod";
import { isTable, type Table } from "../../base/json.ts";
import type { Issue, Path } from "../../base/problems.ts";
import { closest } from "../../base/suggest.ts";
import { clip, quote } from "../../base/text.ts";
import { text, validate } from "../../base/validate.ts";
import { textAt } from "../../base/yaml.ts";
import { FIELD_NAMES, parsePath } from "../../checks/path.ts";
import { type Step, stepOf } from "../../checks/steps.ts";
import type { Check } from "../../suite/types.ts";
import { VALIDATOR_NAMES, validatorAt } from "./validators.ts";

// An eval's tree of paths and validators, as a list of checks.

/** What a walk gathers: problems, and each check with its place in the file, so that the engine can vet it. */
export interface Walk {
  issues: Issue[];
  made: [Check, Path][];
}

/** The keys that lead here from the runnable, or from the step whose name the checks are then shown under. */
interface Where {
  keys: string[];
  step?: string;
}

/** The fields of Timbal's spans that go by other names here. */
const RENAMED = new Map([
  ["t0", "start"],
  ["t1", "end"],
  ...["memory", "path", "call_id", "parent_call_id"].map((field) => [field, `metadata.${field}`] as const),
]);
const isField = (name: string | undefined): boolean => FIELD_NAMES.includes(name!) || RENAMED.has(name!);

function isPath(name: string): boolean {
  try {
    return parsePath(name).length > 0;
  } catch {
    return false;
  }
}

function pathOf(keys: string[], toField: boolean): string {
  const names = keys.flatMap((key) => (isPath(key) ? key.split(".") : [key]));
  // Only a span's own field is renamed: not a key of its input, nor a tool that is called `memory`.
  const field = toField
    ? names.findIndex((name, at) => isField(name) && !(RENAMED.has(name) && isField(names[at + 1])))
    : -1;
  const odd = new Set(keys.filter((key) => !isPath(key)));
  return names
    .map((name, at) =>
      odd.has(name) ? `[${JSON.stringify(name)}]` : `.${(at === field && RENAMED.get(name)) || name}`,
    )
    .join("")
    .replace(/^\./, "");
}

const names = z.preprocess((given) => (typeof given === "string" ? [given] : given), z.array(text).nullish());
const size = z.int().min(0);
const anyKeys = z.strictObject({ min: size.default(1), max: size.optional(), contains: names, not_contains: names });
const steps = z.array(z.unknown()).min(1);
const parallelKeys = z.strictObject({ spans: steps, tolerance: z.number().min(0).optional() });

/** A step for the engine, and how a report spells it. */
type Read = [step: string | Step, shown: string];

function parallelStep(given: unknown, walk: Walk, at: Path): Read | undefined {
  if (!(isTable(given) ? validate(parallelKeys, given, walk.issues, at) : validate(steps, given, walk.issues, at)))
    return;
  const { spans, tolerance } = (isTable(given) ? given : { spans: given }) as z.infer<typeof parallelKeys>;
  const members = stepsIn(spans, walk, isTable(given) ? [...at, "spans"] : at, false);
  if (!members) return undefined;
  const shown = members.map(([, name]) => name).join(", ");
  return [members.length > 1 ? { parallel: members.map(([step]) => step), tolerance } : members[0]![0], shown];
}

function stepAt(list: unknown[], index: number, walk: Walk, at: Path, inSeq: boolean): Read | undefined {
  const [given, typed] = [list[index], textAt(list, index)];
  const refuse = (message: string): undefined => void walk.issues.push({ path: at, message });
  if (typed?.endsWith("!")) return refuse(`a span's name does not end in !; write \`${typed}:\` with a colon`);
  if (typed?.trim()) return [typed, typed];
  if (!isTable(given) || Object.keys(given).length !== 1)
    return refuse("a step is a span's name, or one name with its validators indented under it");
  const [[name, inner]] = Object.entries(given) as [[string, unknown]];
  const path = [...at, name];
  if (inSeq && name === "parallel!") {
    const read = parallelStep(inner, walk, path);
    return read && [read[0], `parallel!(${read[1]})`];
  }
  if (inSeq && name === "any!") {
    const any = validate(anyKeys, inner ?? {}, walk.issues, path);
    if (!any) return undefined;
    const [contains, not_contains] = [any.contains, any.not_contains].map((some) => (some?.length ? some : undefined));
    return [
      { ...any, contains: contains && [contains], or_none: (contains && !any.min) || undefined, not_contains },
      name,
    ];
  }
  if (name.endsWith("!"))
    return refuse(`${name} is no step; write a span's name${inSeq ? ", a wildcard, any! or parallel!" : ""}`);
  if (inner === null) return [name, name];
  const checks = checksUnder(inner, name, { keys: [], step: name }, walk, path);
  return checks.length ? [{ ...stepOf(name), checks }, name] : undefined;
}

function stepsIn(list: unknown[], walk: Walk, at: Path, inSeq: boolean): Read[] | undefined {
  const read = list.map((_, index) => stepAt(list, index, walk, [...at, index], inSeq));
  return read.every(Boolean) ? (read as Read[]) : undefined;
}

function flowAt(given: unknown, key: string, walk: Walk, at: Path): Check | undefined {
  if (key === "parallel!") {
    const read = parallelStep(given, walk, at);
    return read && { name: `${key} (${clip(read[1], 100)})`, spans: [read[0]], mode: "any_order" };
  }
  const read = validate(steps, given, walk.issues, at) && stepsIn(given as unknown[], walk, at, true);
  if (!read) return undefined;
  const spans = read.map(([step]) => step);
  // A span with no children matches no sequence, not even a lone `...`.
  const lone = spans.length === 1 ? stepOf(spans[0]!) : {};
  if (lone.min === 0 && lone.max !== 0 && !lone.contains) spans[0] = { ...lone, min: 1 };
  return { name: `${key} (${clip(read.map(([, shown]) => shown).join(", "), 100)})`, spans };
}

/** What stands under a plain key: a tree, or a list of them. */
function checksUnder(given: unknown, key: string, where: Where, walk: Walk, at: Path): Check[] {
  const trees = Array.isArray(given) ? given : [given];
  if (trees.length && trees.every((tree) => isTable(tree) && Object.keys(tree).length))
    return trees.flatMap((tree, index) => checksIn(tree, where, walk, tree === given ? at : [...at, index]));
  const meant = VALIDATOR_NAMES.includes(`${key}!`) ? `${key}!` : !isField(key) && closest(key, VALIDATOR_NAMES);
  const example = typeof given === "object" ? "contains!: ..." : `eq!: ${clip(quote(given), 30)}`;
  const cure = meant ? `did you mean ${quote(meant)}?` : `indent a validator under it, such as \`${example}\``;
  walk.issues.push({ path: at, message: `checks nothing; ${cure}` });
  return [];
}

/** The checks of a tree, in file order. */
export function checksIn(tree: Table, where: Where, walk: Walk, at: Path, keys: string[] = Object.keys(tree)): Check[] {
  return keys.flatMap((key): Check[] => {
    const path = [...at, key];
    if (!key.endsWith("!")) return checksUnder(tree[key], key, { ...where, keys: [...where.keys, key] }, walk, path);
    const flow = key === "seq!" || key === "parallel!";
    const check = flow ? flowAt(tree[key], key, walk, path) : validatorAt(tree, key, walk.issues, path);
    if (!check) return [];
    if (where.keys.length) check.on = pathOf(where.keys, !flow);
    else if (!flow) {
      walk.issues.push({ path, message: "has nothing to look at; indent it under `output`, or another path" });
      return [];
    }
    check.name = [where.step ?? [], where.keys, check.name!].flat().join(".");
    walk.made.push([check, path]);
    return [check];
  });
}

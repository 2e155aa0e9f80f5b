import * as z from "zod";
import { FIELD_NAMES, parsePath } from "../../checks/path.ts";
import { readChecks } from "../../checks/read.ts";
import { type Step, stepOf } from "../../checks/steps.ts";
import type { Check } from "../../core/types.ts";
import { fail, parse, type Place, under } from "../../formats/place.ts";
import { isTable, type Table, toJson, withoutUndefined } from "../../lib/json.ts";
import type { Issue } from "../../lib/problems.ts";
import { closest } from "../../lib/suggest.ts";
import { clip, quote } from "../../lib/text.ts";
import { text } from "../../lib/validate.ts";
import { textAt } from "../../lib/yaml/index.ts";
import { VALIDATOR_NAMES, validatorAt } from "./validators.ts";

// An eval's tree of paths and validators, as a list of checks.

export interface At extends Place {
  /** The keys that lead here from the runnable, or from the `step` whose name the checks are then shown under. */
  keys: string[];
  step?: string;
  /** The JSON of the checks that the engine has found sound. Most evals of a large file repeat a few. */
  sound: Set<string>;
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
type Read = [step: string | (Step & { or_none?: boolean }), shown: string];

function parallelStep(given: unknown, at: At): Read | undefined {
  const long = isTable(given);
  if (!parse<unknown>(long ? parallelKeys : steps, given, at)) return undefined;
  // The parser's own list knows how each name was typed, which the schema's copy does not.
  const members = stepsIn((long ? given.spans : given) as unknown[], long ? under(at, "spans") : at, false);
  if (!members) return undefined;
  const parallel = members.map(([step]) => step);
  const tolerance = long ? (given.tolerance as number | undefined) : undefined;
  return [members.length > 1 ? { parallel, tolerance } : parallel[0]!, members.map(([, name]) => name).join(", ")];
}

function anyStep(given: unknown, at: At): Read | undefined {
  const any = parse(anyKeys, given ?? {}, at);
  if (!any) return undefined;
  const [contains, not_contains] = [any.contains, any.not_contains].map((some) => (some?.length ? some : undefined));
  const or_none = (contains && !any.min) || undefined;
  return [withoutUndefined({ ...any, contains: contains && [contains], or_none, not_contains }) as Step, "any!"];
}

function stepAt(list: unknown[], index: number, at: At, inSeq: boolean): Read | undefined {
  const [given, typed] = [list[index], textAt(list, index)];
  if (typed?.endsWith("!")) return fail(at, `a span's name does not end in !; write \`${typed}:\` with a colon`);
  if (typed?.trim()) return [typed, typed];
  if (!isTable(given) || Object.keys(given).length !== 1)
    return fail(at, "a step is a span's name, or one name with its validators indented under it");
  const [[name, inner]] = Object.entries(given) as [[string, unknown]];
  if (inSeq && name === "parallel!") {
    const read = parallelStep(inner, under(at, name));
    return read && [read[0], `parallel!(${read[1]})`];
  }
  if (inSeq && name === "any!") return anyStep(inner, under(at, name));
  if (name.endsWith("!"))
    return fail(at, `${name} is no step; write a span's name${inSeq ? ", a wildcard, any! or parallel!" : ""}`);
  if (inner === null) return [name, name];
  const checks = checksUnder(inner, name, { ...under(at, name), keys: [], step: name });
  return checks.length ? [{ ...stepOf(name), checks }, name] : undefined;
}

function stepsIn(list: unknown[], at: At, inSeq: boolean): Read[] | undefined {
  const read = list.map((_, index) => stepAt(list, index, under(at, index), inSeq));
  return read.every((step) => step !== undefined) ? read : undefined;
}

function flowAt(given: unknown, key: string, at: At): Check | undefined {
  if (key === "parallel!") {
    const read = parallelStep(given, at);
    return read && { name: `${key} (${clip(read[1], 100)})`, spans: [read[0]], mode: "any_order" };
  }
  const read = parse(steps, given, at) && stepsIn(given as unknown[], at, true);
  if (!read) return undefined;
  const spans = read.map(([step]) => step);
  // A span with no children matches no sequence, not even a lone `...`.
  const lone = spans.length === 1 ? stepOf(spans[0]!) : {};
  if (lone.min === 0 && lone.max !== 0 && !lone.contains) spans[0] = { ...lone, min: 1 };
  return { name: `${key} (${clip(read.map(([, shown]) => shown).join(", "), 100)})`, spans };
}

/** What stands under a plain key: a tree, or a list of them. */
function checksUnder(given: unknown, key: string, at: At): Check[] {
  const trees = Array.isArray(given) ? given : [given];
  if (trees.length && trees.every((tree) => isTable(tree) && Object.keys(tree).length))
    return trees.flatMap((tree, index) =>
      Object.keys(tree).flatMap((each) => checksAt(tree, each, tree === given ? at : under(at, index))),
    );
  const meant = VALIDATOR_NAMES.includes(`${key}!`) ? `${key}!` : !isField(key) && closest(key, VALIDATOR_NAMES);
  const example = typeof given === "object" ? "contains!: ..." : `eq!: ${clip(quote(given), 30)}`;
  const cure = meant ? `did you mean ${quote(meant)}?` : `indent a validator under it, such as \`${example}\``;
  return fail(at, `checks nothing; ${cure}`) ?? [];
}

/** The checks under one key of the tree at a place, in file order. */
export function checksAt(tree: Table, key: string, place: At): Check[] {
  const at = under(place, key);
  if (!key.endsWith("!")) return checksUnder(tree[key], key, { ...at, keys: [...at.keys, key] });
  const flow = key === "seq!" || key === "parallel!";
  const check = flow ? flowAt(tree[key], key, at) : validatorAt(tree, key, at);
  if (!check) return [];
  if (at.keys.length) check.on = pathOf(at.keys, !flow);
  else if (!flow) return fail(at, "has nothing to look at; indent it under `output`, or another path") ?? [];
  check.name = [at.step ?? [], at.keys, check.name!].flat().join(".");
  // What the engine has against it, such as a bad pattern, is told here. A step's own checks have had their turn.
  const [json, issues] = [toJson(check), [] as Issue[]];
  if (!at.sound.has(json)) readChecks([check], issues, [], { any_path: true, translated: true });
  if (!issues.length) at.sound.add(json);
  for (const { path, message } of issues) if (!path.includes("checks")) fail(at, message);
  return [check];
}

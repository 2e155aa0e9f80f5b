// A case from the words that `add` is given.
import { typedValue } from "../config/keys.ts";
import { displayPath } from "../lib/files.ts";
import { isTable, type Table } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { parseToml } from "../lib/toml.ts";
import { parseWith } from "../lib/validate.ts";
import { name } from "./paths.ts";
import type { CaseSpec } from "./specs.ts";

type TypedCase = Record<"id" | "input" | "expected" | "matches" | "equals" | "tool" | "args", string | undefined> &
  Record<"tags" | "contains" | "not-contains" | "check", string[]>;

/** The flags that each give a part of `expected`, with the type of answer that has that part. */
const PARTS = [
  ["equals", "text"],
  ["contains", "text"],
  ["not-contains", "text"],
  ["matches", "text"],
  ["tool", "tool"],
  ["args", "tool"],
] as const;

const isGiven = (value?: string | string[]): boolean => [value ?? []].flat().length > 0;

export const hasAnswer = (typed: TypedCase): boolean =>
  isGiven(typed.expected) || isGiven(typed.check) || PARTS.some(([flag]) => flag !== "args" && isGiven(typed[flag]));

export function commaList(text: string): string[] {
  return [...new Set(text.split(",").map((item) => item.trim()))].filter(Boolean);
}

export function nextId(ids: Set<unknown>): string {
  let number = ids.size + 1;
  while (ids.has(`case-${number}`)) number++;
  return `case-${number}`;
}

function tableFlag(flag: string, text: string): Table {
  const value = typedValue(text.trim());
  if (isTable(value)) return value;
  throw new SpecError(`${flag}: expected a table, as JSON or TOML: {"key": "value"} or { key = "value" }`);
}

function expectedFrom(typed: TypedCase, type: unknown): unknown {
  const { expected } = typed;
  const parts = PARTS.filter(([flag]) => isGiven(typed[flag])).map(([flag, owner]) => {
    if (expected !== undefined) throw new SpecError(`--${flag} cannot go with --expected; keep one`);
    if (type !== owner) throw new SpecError(`--${flag} is for ${owner} suites; use --expected or --check for this one`);
    return [flag.replace("-", "_"), flag === "args" ? tableFlag("--args", typed.args!) : typed[flag]];
  });
  if (expected === undefined) return parts.length ? Object.fromEntries(parts) : undefined;
  return type === "label" || type === undefined ? expected : tableFlag("--expected", expected);
}

/** As much of a case as was typed, for a suite with this type of answer. */
export function caseFrom(typed: TypedCase, type: unknown): Partial<CaseSpec> {
  const { id, input, tags, check } = typed;
  return {
    id: id === undefined ? undefined : parseWith(name, id, { file: "--id" }),
    input,
    tags: tags.length ? commaList(tags.join()) : undefined,
    checks: check.length ? check.map((one) => tableFlag("--check", one)) : undefined,
    expected: expectedFrom(typed, type),
  };
}

/** The case for the suite whose file holds this text, with the next free id if none was typed. */
export function wholeCase(typed: TypedCase, text: string, file: string): CaseSpec {
  const { cases, grade } = parseToml(text, displayPath(file)).data;
  const given = caseFrom(typed, isTable(grade) ? grade.type : undefined);
  const id = given.id ?? nextId(new Set((Array.isArray(cases) ? cases : []).map((item) => item.id)));
  return { ...given, id, input: typed.input! };
}

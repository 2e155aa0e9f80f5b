import * as z from "zod";
import type { Check, Grade, Tool } from "../core/types.ts";
import { isTable, type Table } from "../lib/json.ts";
import type { Issue, Path } from "../lib/problems.ts";
import { suggest } from "../lib/suggest.ts";
import { fold, quote } from "../lib/text.ts";
import { table, text, validate } from "../lib/validate.ts";
import { plainData } from "./read.ts";
import { type ToolCheck, toolIssues, toolSchema } from "./tool.ts";
import { patternIssue } from "./value-issues.ts";

type Reader = (expected: unknown, issues: Issue[], at: Path) => Check[];

/** How one type of answer reads a case's `expected`. */
interface Answer<Expected> {
  schema: z.ZodType<Expected>;
  example?: string;
  /** The check that it stands for. What else is wrong with it goes into `found`. */
  check(expected: Expected, found: Issue[]): Check;
}

function labelAnswer({ labels = [] }: Grade): Answer<string> {
  const checks = new Map(labels.map((label) => [label, { label, among: labels }]));
  function check(label: string, found: Issue[]): Check {
    if (!checks.has(label))
      found.push({ path: [], message: `${quote(label)} is not a label; ${suggest(label, labels)}` });
    return checks.get(label)!;
  }
  return { schema: text, check };
}

function jsonAnswer({ required = [] }: Grade): Answer<Table> {
  function check(fields: Table, found: Issue[]): Check {
    if (!required.length && !Object.keys(fields).length)
      found.push({ path: [], message: "checks nothing; add a field, or list keys under [grade] required" });
    return required.length ? { fields, keys: required } : { fields };
  }
  return { schema: table, example: '{ category = "bug" }', check };
}

function textAnswer(): Answer<Table> {
  const phrases = z.union([text, z.array(text)]);
  const keys = { equals: text, contains: phrases, not_contains: phrases, matches: text, whole_words: z.boolean() };
  function check(expected: Table, found: Issue[]): Check {
    // An empty list beside another test is harmless; alone it would pass every reply.
    const given = Object.entries(expected).filter(([, value]) => !Array.isArray(value) || value.length);
    if (given.every(([key]) => key === "whole_words"))
      found.push({ path: [], message: "checks nothing; give equals, contains, not_contains or matches a value" });
    const message = typeof expected.matches === "string" && patternIssue(expected.matches, {}, "empty");
    if (message) found.push({ path: ["matches"], message });
    return Object.fromEntries(given.map(([key, value]) => [key, key.endsWith("contains") ? [value].flat() : value]));
  }
  return {
    schema: z.strictObject(keys).partial(),
    example: '{ contains = ["Export"] } or { equals = "Done." }',
    check,
  };
}

function toolAnswer(_: Grade, tools?: Tool[]): Answer<ToolCheck> {
  function check(expected: ToolCheck, found: Issue[]): Check {
    found.push(...toolIssues(expected, { tools }));
    return expected;
  }
  return { schema: toolSchema, example: '{ tool = "lookup_order" }', check };
}

const ANSWERS = { label: labelAnswer, json: jsonAnswer, text: textAnswer, tool: toolAnswer };

/** What reads each case's `expected` into checks. Where it adds to `issues`, it gives none. */
export function expectedReader(grade: Grade, tools?: Tool[]): Reader {
  const { schema, example, check }: Answer<unknown> = ANSWERS[grade.type](grade, tools);
  const labels = new Set<unknown>(grade.type === "label" ? grade.labels : []);
  return (expected, issues, at) => {
    const found: Issue[] = [];
    const data = plainData(expected, found, []);
    const sound = !found.length && (labels.has(data) || validate(schema, data, found));
    if (example && found[0] && !isTable(data)) found[0].message += `; write it like ${example}`;
    const checks = sound ? [check(data, found)] : [];
    for (const { path, message } of found) issues.push({ path: [...at, ...path], message });
    return found.length ? [] : checks;
  };
}

/** What is wrong with a `[grade]` table of the right shape. */
export function gradeIssues({ labels = [] }: Grade): Issue[] {
  const seen = new Map<string, string>();
  return labels.flatMap((label, at) => {
    const twin = seen.get(fold(label));
    seen.set(fold(label), twin ?? label);
    if (twin === undefined) return [];
    const why = twin === label ? "is listed twice" : `differs from ${quote(twin)} only in case, spacing or typography`;
    return { path: ["grade", "labels", at], message: `${quote(label)} ${why}; remove or rename one` };
  });
}

import * as z from "zod";
import { isTable, type Table } from "../base/json.ts";
import type { Issue, Path } from "../base/problems.ts";
import { suggest } from "../base/suggest.ts";
import { fold, quote } from "../base/text.ts";
import { table, text, validate } from "../base/validate.ts";
import type { AnswerType, Check, Grade, Tool } from "../suite/types.ts";
import { plainData } from "./read.ts";

type Reader = (expected: unknown, issues: Issue[], at: Path) => Check[];

const EXAMPLES: Partial<Record<AnswerType, string>> = {
  json: '{ category = "bug" }',
  text: '{ contains = ["Export"] } or { equals = "Done." }',
  tool: '{ tool = "lookup_order" }',
};

/** The shape of a case's `expected` for one type of answer. */
export function expectedSchema(type: AnswerType): z.ZodType {
  if (type === "label") return text;
  if (type === "json") return table;
  if (type === "tool")
    return z.strictObject({
      tool: text,
      args: table.optional(),
      allow: z.union([z.boolean(), z.array(text)]).optional(),
    });
  const phrases = z.array(text).optional();
  return z.strictObject({
    equals: text.optional(),
    contains: phrases,
    not_contains: phrases,
    matches: text.optional(),
    whole_words: z.boolean().optional(),
  });
}

/** For each type: what turns an `expected` of the right shape into checks, adding what else is wrong to `found`. */
const translators: Record<
  AnswerType,
  (grade: Grade, tools?: Tool[]) => Promise<(expected: any, found: Issue[]) => Check[]>
> = {
  async label({ labels = [] }) {
    const checks = new Map(labels.map((label) => [label, { label, among: labels }]));
    return (label: string, found) => {
      const check = checks.get(label);
      if (!check) found.push({ path: [], message: `${quote(label)} is not a label; ${suggest(label, labels)}` });
      return [check!];
    };
  },
  async json({ required = [] }) {
    return (fields: Table, found) => {
      if (!required.length && !Object.keys(fields).length)
        found.push({ path: [], message: "checks nothing; add a field, or list keys under [grade] required" });
      return [{ fields, ...(required.length && { keys: required }) }];
    };
  },
  async text() {
    const { patternIssue } = await import("./value-issues.ts");
    return (expected: Table, found) => {
      // An empty list beside another test is harmless; alone it would pass every reply.
      const given = Object.entries(expected).filter(([, value]) => (value as unknown[]).length !== 0);
      if (given.every(([key]) => key === "whole_words"))
        found.push({ path: [], message: "checks nothing; give equals, contains, not_contains or matches a value" });
      const message = expected.matches && patternIssue(expected.matches as string, {}, "empty");
      if (message) found.push({ path: ["matches"], message: message as string });
      return [Object.fromEntries(given)];
    };
  },
  async tool(_, tools) {
    const kind = (await import("./tool.ts")).default;
    return (check, found) => {
      found.push(...(kind.issues!(check, { tools }) as Issue[]));
      return [check];
    };
  },
};

/** What reads each case's `expected` into checks. Where it adds to `issues`, it gives none. */
export async function expectedReader(grade: Grade, tools?: Tool[]): Promise<Reader> {
  const [schema, translate] = [expectedSchema(grade.type), await translators[grade.type](grade, tools)];
  return (expected, issues, at) => {
    const found: Issue[] = [];
    const data = plainData(expected, found, []);
    const sound = (grade.type === "label" && grade.labels?.includes(data as string)) || validate(schema, data, found);
    if (!isTable(data) && found[0] && EXAMPLES[grade.type])
      found[0].message += `; write it like ${EXAMPLES[grade.type]}`;
    const checks = sound ? translate(data, found) : [];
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
    const why = twin === label ? "is listed twice" : `differs from ${quote(twin)} only in case or spacing`;
    return { path: ["grade", "labels", at], message: `${quote(label)} ${why}; remove or rename one` };
  });
}

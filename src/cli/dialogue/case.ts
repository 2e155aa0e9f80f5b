import { name } from "../../author/paths.ts";
import type { CaseSpec } from "../../author/specs.ts";
import { commaList, nextId } from "../../author/typed-case.ts";
import { typedValue } from "../../config/keys.ts";
import type { Reply } from "../../core/reply.ts";
import type { Grade, Suite, Tool } from "../../core/types.ts";
import { isTable, type Table, tryJson } from "../../lib/json.ts";
import { compilePattern, patternText } from "../../lib/regex/index.ts";
import { quote } from "../../lib/text.ts";
import { tomlValue } from "../../lib/toml-text.ts";
import { log } from "../output.ts";
import { listOf, misfit, problemOf, untilEmpty } from "./answers.ts";
import type { Ask } from "./ask.ts";

/** What the questions need to know of a suite. */
export interface Shape {
  grade?: Grade;
  tools?: Tool[];
  ids: Set<unknown>;
  /** JSON fields that earlier cases expect. */
  fields?: string[];
}

/** JSON where it parses, else text. An argument that its schema calls text stays text, so `48213` is no number. */
function readValue(answer: string, schema?: unknown): unknown {
  const types = isTable(schema) ? [schema, schema.anyOf].flat().flatMap((one) => (one as Table)?.type ?? []) : [];
  const value = tryJson(answer);
  const textOnly = types.includes("string") && types.every((type) => type === "string" || type === "null");
  return value === undefined || textOnly ? answer : value;
}

/** A value for each known name and, where `more` is asked, for any others. */
async function askValues(ask: Ask, known: Map<string, unknown>, more?: string, whose = "Expected"): Promise<Table> {
  const values = new Map<string, unknown>();
  async function askFor(key: string, optional: boolean): Promise<void> {
    const answer = await ask.text(`${whose} ${key}${optional ? " (empty to leave it out)" : ""}`, {
      default: optional ? "" : undefined,
      check: (one) => problemOf(() => tomlValue(readValue(one, known.get(key)))),
    });
    if (answer) values.set(key, readValue(answer, known.get(key)));
  }
  for (const key of known.keys()) await askFor(key, true);
  if (more) for await (const key of untilEmpty(ask, more)) await askFor(key, false);
  return Object.fromEntries(values);
}

/** A call to one of the tools, or `none`. */
async function askCall(ask: Ask, tools: Tool[], question: string, whose?: string) {
  const options = tools.map((tool) => ({ value: tool.name, label: tool.description?.split("\n", 1)[0] }));
  const tool = await ask.choice(question, [...options, { value: "none", label: "an answer in words, with no call" }]);
  if (tool === "none") return { tool };
  const { properties } = tools.find((one) => one.name === tool)!.parameters;
  const args = isTable(properties)
    ? await askValues(ask, new Map(Object.entries(properties)), undefined, whose)
    : await askValues(ask, new Map(), "An argument's name", whose);
  return { tool, args: Object.keys(args).length ? args : undefined };
}

/** A reply to grade: a call, where the suite has tools, or words. */
export async function askReply(ask: Ask, { tools, grade }: Suite): Promise<Reply | string> {
  const call = tools && (await askCall(ask, tools, "Which tool does the reply call?", "Its"));
  if (call && call.tool !== "none") return { text: "", tool_calls: [{ name: call.tool, args: call.args ?? {} }] };
  return grade?.type === "label" || grade?.type === "tool" ? ask.text("The reply") : ask.lines("The reply");
}

const matchesProblem = (source: string): string | undefined =>
  misfit(patternText, source) ??
  (compilePattern(source).test("") ? "this matches any reply, even an empty one" : undefined);

async function askExpected(ask: Ask, { grade, tools = [], fields = [] }: Shape): Promise<Partial<CaseSpec>> {
  if (!grade) {
    const check = (one: string): string | undefined =>
      isTable(typedValue(one)) ? undefined : "write it as a TOML table";
    const checks = await listOf(ask, 'A check, such as { contains = "shipped" }', check);
    return { checks: checks.map((one) => typedValue(one) as Table) };
  }
  if (grade.type === "label") return { expected: await ask.choice("Which label is right?", grade.labels!) };
  if (grade.type === "tool") return { expected: await askCall(ask, tools, "Which tool should it call?") };
  if (grade.type === "json") {
    const known = new Map([...(grade.required ?? []), ...fields].map((key) => [key, undefined]));
    return { expected: await askValues(ask, known, known.size ? "Another field to check" : "A field to check") };
  }
  const checks = {
    contains: await listOf(ask, "A phrase that the reply must contain"),
    not_contains: await listOf(ask, "A phrase that it must not contain"),
    matches: await ask.optional("A regular expression that it must match (empty to skip)", matchesProblem),
    equals: await ask.optional("The exact reply (empty to skip)"),
  };
  return { expected: Object.fromEntries(Object.entries(checks).filter(([, value]) => value.length)) };
}

/** Asks for what `given` lacks of a case. `load` throws where the suite would not load with it. */
export async function askCase(
  ask: Ask,
  shape: Shape,
  load: (spec: CaseSpec) => Promise<unknown>,
  given: Partial<CaseSpec> = {},
): Promise<CaseSpec> {
  const check = (one: string): string | undefined =>
    shape.ids.has(one) ? `${quote(one)} is taken` : misfit(name, one);
  const id = given.id ?? (await ask.text("Case id", { default: nextId(shape.ids), check }));
  let input = given.input ?? "";
  while (typeof input === "string" && !input.trim()) {
    input = (await ask.optional("Input (empty to type several lines)")) || (await ask.lines("Input"));
  }
  const tags = given.tags ?? commaList(await ask.optional("Tags, separated by commas (empty for none)"));
  for (let known = given.expected !== undefined || Boolean(given.checks); ; known = false) {
    const spec = { ...given, id, input, tags, ...(!known && (await askExpected(ask, shape))) };
    const problem = await problemOf(() => load(spec));
    if (!problem) return spec;
    log.log(problem.replace(/^(cases\[0\]\.)?/gm, "  "));
  }
}

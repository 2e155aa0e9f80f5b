// The descriptions and messages in a JSON file, each with the way back to where its characters stand in the JSON.
import { isTable } from "../base/json.ts";
import { countUpTo, prepare } from "./prose.ts";
import type { Finding, Scope } from "./rule.ts";

export interface Description {
  /** `tool`, or `tool.parameter`. A message has none. */
  part?: string;
  text: string;
  scope: Scope | "parameter";
  /** Moves a finding from its place in the description to its place in the file. */
  place(finding: Finding): Finding;
}

/** Keywords that hold data rather than schemas. */
const DATA = new Set(["default", "const", "enum", "examples", "example"]);
const BY_NAME = new Set(["properties", "patternProperties", "$defs", "definitions"]);

function* described(schema: unknown, part: string): Iterable<[string, string]> {
  if (Array.isArray(schema)) for (const item of schema) yield* described(item, part);
  for (const [key, value] of isTable(schema) ? Object.entries(schema) : []) {
    if (key === "description" && typeof value === "string") yield [part, value];
    else if (BY_NAME.has(key) && isTable(value)) {
      for (const [name, inner] of Object.entries(value)) yield* described(inner, `${part}.${name}`);
    } else if (!DATA.has(key)) yield* described(value, part);
  }
}

/** For each index of a JSON string's value, and for its end, the index in the string as written. */
function writtenIndexes(written: string): (index: number) => number {
  const escapes: [after: number, extra: number][] = [];
  for (const { 0: escape, index } of written.matchAll(/\\(?:u....|.)/g)) {
    const extra = escapes.at(-1)?.[1] ?? 0;
    escapes.push([index - extra + 1, extra + escape.length - 1]);
  }
  return (index) => index + (escapes[countUpTo(escapes, index, ([after]) => after) - 1]?.[1] ?? 0);
}

/** The keys under which requests to models hold what is said to them. */
const SAID = "content|text|system|prompt|system_prompt|systemPrompt|instructions|template";
const IS_SAID = new RegExp(`^(?:${SAID})$`);

/** Tools in any vendor's form, and messages, at any depth. `data` is `json`, parsed. */
export function textsIn(json: string, data: unknown): Description[] {
  // Strings are found by their key and value; equal ones are taken in the order of the file.
  const strings = new Map<string, { start: number; written: string }[]>();
  const pairs = new RegExp(String.raw`"(name|description|${SAID})"\s*:\s*"([^"\\]*(?:\\.[^"\\]*)*)"`, "g");
  for (const found of json.matchAll(pairs)) {
    const key = `${found[1]}:${JSON.parse(`"${found[2]}"`)}`;
    if (!strings.has(key)) strings.set(key, []);
    strings.get(key)!.push({ start: found.index + found[0].length - found[2]!.length - 1, written: found[2]! });
  }
  const file = prepare(json.replaceAll("\r\n", " \n"));

  function description(
    part: string | undefined,
    text: string,
    scope: Description["scope"],
    key = "description",
  ): Description {
    const string = strings.get(text ? `${key}:${text}` : `name:${part}`)?.shift();
    let inFile: ((index: number) => number) | undefined;
    let lines: number[][] | undefined;
    const offset = (index: number): number =>
      string ? string.start + (inFile ??= writtenIndexes(string.written))(index) : 0;
    function position(line: number, column: number): { line: number; column: number } {
      let index = 0;
      lines ??= text.split(/(?<=\n|\r(?!\n))/).map((one) => [index, ...Array.from(one, (c) => (index += c.length))]);
      return file.position(offset(lines[line - 1]?.[column - 1] ?? text.length));
    }
    return {
      part,
      text,
      scope,
      place({ edit, ...finding }) {
        const end = position(finding.end_line, finding.end_column);
        const moved = {
          ...finding,
          ...position(finding.line, finding.column),
          end_line: end.line,
          end_column: end.column,
        };
        if (!edit || !string) return moved;
        return {
          ...moved,
          edit: { start: offset(edit.start), end: offset(edit.end), text: JSON.stringify(edit.text).slice(1, -1) },
        };
      },
    };
  }

  function within(value: unknown): Description[] {
    if (!isTable(value)) return Array.isArray(value) ? value.flatMap(within) : [];
    const { name, description: about, parameters = value.input_schema ?? value.inputSchema } = value;
    if (typeof name === "string" && isTable(parameters)) {
      return [
        description(name, typeof about === "string" ? about : "", "tool_description"),
        ...Array.from(described(parameters, name), ([part, text]) => description(part, text, "parameter")),
      ];
    }
    return Object.entries(value).flatMap(([key, item]) =>
      item && typeof item === "string" && IS_SAID.test(key)
        ? description(undefined, item, "prompt", key)
        : within(item),
    );
  }
  return within(data);
}

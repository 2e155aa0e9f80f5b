// A tools file's descriptions, each with the way back to where its characters stand in the JSON.
import { isTable } from "../base/json.ts";
import type { Tool } from "../suite/types.ts";
import { countUpTo, prepare } from "./prose.ts";
import type { Finding } from "./rule.ts";

export interface Description {
  /** `tool`, or `tool.parameter`. */
  part: string;
  text: string;
  scope: "tool_description" | "parameter";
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

export function descriptionsIn(json: string, tools: Tool[]): Description[] {
  // Strings are found by their key and value; equal ones are taken in the order of the file.
  const strings = new Map<string, { start: number; written: string }[]>();
  for (const found of json.matchAll(/"(name|description)"\s*:\s*"([^"\\]*(?:\\.[^"\\]*)*)"/g)) {
    const key = `${found[1]}:${JSON.parse(`"${found[2]}"`)}`;
    if (!strings.has(key)) strings.set(key, []);
    strings.get(key)!.push({ start: found.index + found[0].length - found[2]!.length - 1, written: found[2]! });
  }
  const file = prepare(json.replaceAll("\r\n", " \n"));

  function description(part: string, text: string, scope: Description["scope"]): Description {
    const string = strings.get(text ? `description:${text}` : `name:${part}`)?.shift();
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

  return tools.flatMap((tool) => [
    description(tool.name, tool.description ?? "", "tool_description"),
    ...Array.from(described(tool.parameters, tool.name), ([part, text]) => description(part, text, "parameter")),
  ]);
}

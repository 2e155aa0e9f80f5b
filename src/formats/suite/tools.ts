import * as z from "zod";
import type { Tool } from "../../core/types.ts";
import { parseJsonSource } from "../../lib/json-file.ts";
import { isTable } from "../../lib/json.ts";
import { type Issue, type Path, SpecError } from "../../lib/problems.ts";
import { problemsIn } from "../../lib/source.ts";
import { quote } from "../../lib/text.ts";
import { validate } from "../../lib/validate.ts";
import { toolSchema } from "./schema.ts";

/** A list of tools; or undefined, with what is wrong added to `issues`. */
export function readTools(given: unknown, issues: Issue[], at: Path): Tool[] | undefined {
  const before = issues.length;
  const tools = validate(z.array(toolSchema).min(1), given, issues, at);
  const names = new Set<unknown>();
  for (const [index, tool] of (Array.isArray(given) ? given : []).entries()) {
    if (!isTable(tool)) continue;
    const path = [...at, index];
    if (tool.name && names.has(tool.name))
      issues.push({ path: [...path, "name"], message: `${quote(tool.name)} is defined twice; rename one` });
    names.add(tool.name);
    // Tools are usually pasted from a request to one vendor's API.
    if ("function" in tool) issues.push({ path, message: "OpenAI's wrapped form; keep only what `function` holds" });
    if ("input_schema" in tool)
      issues.push({ path, message: "Anthropic's form; rename `input_schema` to `parameters`" });
  }
  if (issues.length > before) return undefined;
  return tools!.map(({ description, ...tool }) => (description ? { ...tool, description } : tool));
}

export function parseTools(text: string, file: string): Tool[] {
  const source = parseJsonSource(text, file);
  const issues: Issue[] = [];
  const tools = readTools(source.data, issues, []);
  if (!tools) throw new SpecError(problemsIn(source, issues));
  return tools;
}

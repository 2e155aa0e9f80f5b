import * as z from "zod";
import type { Tool } from "../../core/types.ts";
import { parseJsonSource } from "../../lib/json-file.ts";
import { isTable } from "../../lib/json.ts";
import { type Issue, SpecError } from "../../lib/problems.ts";
import { problemsIn } from "../../lib/source.ts";
import { quote } from "../../lib/text.ts";
import { validate } from "../../lib/validate.ts";
import { toolSchema } from "./schema.ts";

export function parseTools(text: string, file: string): Tool[] {
  const source = parseJsonSource(text, file);
  const issues: Issue[] = [];
  const tools = validate(z.array(toolSchema).min(1), source.data, issues);
  const names = new Set<unknown>();
  for (const [at, tool] of (Array.isArray(source.data) ? source.data : []).entries()) {
    if (!isTable(tool)) continue;
    if (tool.name && names.has(tool.name)) {
      issues.push({ path: [at, "name"], message: `${quote(tool.name)} is defined twice; rename one` });
    }
    names.add(tool.name);
    // Tools are usually pasted from a request to one vendor's API.
    if ("function" in tool)
      issues.push({ path: [at], message: "OpenAI's wrapped form; keep only what `function` holds" });
    if ("input_schema" in tool)
      issues.push({ path: [at], message: "Anthropic's form; rename `input_schema` to `parameters`" });
  }
  if (!tools || issues.length) throw new SpecError(problemsIn(source, issues));
  return tools.map(({ description, ...tool }) => (description ? { ...tool, description } : tool));
}

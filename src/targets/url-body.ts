import * as z from "zod";
import { inputText } from "../core/messages.ts";
import { asText, mapStrings, type Table, tryJson, valueAt } from "../lib/json.ts";
import { suggest } from "../lib/suggest.ts";
import { contextOf, inputOf } from "./agent.ts";
import { CallError, type Request } from "./types.ts";

const NAMES = ["input", "messages", "id", "rep", "prompt", "tools", "params", "metadata", "vars"];
const PLACEHOLDER = /\{\{\s*([^{}]*?)\s*\}\}/g;
const ALONE = new RegExp(`^${PLACEHOLDER.source}$`);

/** `choices[0].message` or `$.choices.0.message` as its keys. */
export const keysOf = (path: string): string[] => path.replace(/^\$(?=[.[]|$)/, "").match(/[^.[\]]+/g) ?? [];

function namesIn(body: unknown): string[] {
  const names: string[] = [];
  mapStrings(body, (text) => names.push(...[...text.matchAll(PLACEHOLDER)].map(([, path]) => keysOf(path!)[0] ?? "")));
  return names;
}

/** A table, or JSON text in which a placeholder may stand bare. Either way it is data before any case meets it. */
export const bodyKey = z
  .unknown()
  .transform((given, context) => {
    const quoted = (token: string): string => (token.startsWith('"') ? token : `"${token}"`);
    const body =
      typeof given === "string" ? tryJson(given.replace(/"(?:[^"\\]|\\.)*"|\{\{[\w\s.]*\}\}/g, quoted)) : given;
    const names = namesIn(body);
    const problem = (message: string): void => context.addIssue({ code: "custom", message });
    if (body === undefined) problem('is not JSON; write a table, such as { message = "{{input}}" }');
    else if (!names.length) problem("would be the same for every case; put {{input}} or {{messages}} in it");
    for (const name of names) if (!NAMES.includes(name)) problem(`{{${name}}} is unknown; ${suggest(name, NAMES)}`);
    return body;
  })
  .prefault({ input: "{{input}}" });

/** Fills a body for a request, in one pass, so that a case's own text is never read as a placeholder. */
export function bodyFiller(body: unknown): (request: Request) => unknown {
  const placesPrompt = namesIn(body).includes("prompt");
  return (request) => {
    const { system, messages, case: item } = request;
    const input = inputOf(request);
    const values: Table = { ...contextOf(request), input, params: item.params, vars: item.vars };
    if (system && !placesPrompt) values.messages = [{ role: "system", content: system }, ...messages];
    function read(path: string): unknown {
      const keys = keysOf(path);
      const value = valueAt(values, keys);
      if (value !== undefined || keys.length === 1) return value;
      throw new CallError("request", "error", `the body needs {{${path}}}, which this case does not have`);
    }
    return mapStrings(body, (text) => {
      const alone = ALONE.exec(text);
      if (alone) return read(alone[1]!);
      return text.replace(PLACEHOLDER, (_, path: string) => (path === "input" ? inputText(input) : asText(read(path))));
    });
  };
}

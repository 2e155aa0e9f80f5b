// The placeholders in a url target's address, headers and body.
import * as z from "zod";
import { inputText } from "../core/messages.ts";
import { asText, mapStrings, type Table, tryJson, valueAt } from "../lib/json.ts";
import { suggest } from "../lib/suggest.ts";
import { quote } from "../lib/text.ts";
import { contextOf, inputOf } from "./agent.ts";
import { CallError, type Request } from "./types.ts";

const NAMES = ["input", "messages", "id", "rep", "prompt", "tools", "params", "metadata", "vars"];
const PLACEHOLDER = /\{\{\s*([^{}]*?)\s*\}\}/g;
const ALONE = new RegExp(`^${PLACEHOLDER.source}$`);

export interface Template {
  url: string;
  headers?: Record<string, string>;
  body: unknown;
}

/** `choices[0].message` or `$.choices.0.message` as its keys. */
export const keysOf = (path: string): string[] => path.replace(/^\$(?=[.[]|$)/, "").match(/[^.[\]]+/g) ?? [];

/** The path of each placeholder in a value, as its keys. */
function placeholdersIn(value: unknown): string[][] {
  const paths: string[][] = [];
  mapStrings(value, (text) => paths.push(...[...text.matchAll(PLACEHOLDER)].map(([, path]) => keysOf(path!))));
  return paths;
}

export const uses = (value: unknown, name: string): boolean => placeholdersIn(value).some(([first]) => first === name);

/** Whether the suite's prompt is sent: by name, or at the head of the messages. */
export const sendsPrompt = (template: Template): boolean =>
  placeholdersIn(template).some(([name, at = "0"]) => name === "prompt" || (name === "messages" && at === "0"));

/** A table, or JSON text in which a placeholder may stand bare. Either way it is data before any case meets it. */
export const bodyKey = z
  .unknown()
  .transform((given, context) => {
    if (typeof given !== "string") return given;
    const quoted = (token: string): string => (token.startsWith('"') ? token : `"${token}"`);
    const body = tryJson(given.replace(/"(?:[^"\\]|\\.)*"|\{\{[\w\s.[\]-]*\}\}/g, quoted));
    if (body === undefined)
      context.addIssue({ code: "custom", message: 'is not JSON; write a table, such as { message = "{{input}}" }' });
    return body;
  })
  .prefault({ input: "{{input}}" });

export function checkTemplate({ url, headers, body }: Template, context: z.RefinementCtx): void {
  const problem = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  for (const [key, value] of Object.entries({ url, headers, body }))
    for (const [name = ""] of placeholdersIn(value))
      if (!NAMES.includes(name)) problem(key, `{{${name}}} is unknown; ${suggest(name, NAMES)}`);
  if (body !== undefined && !placeholdersIn([url, headers, body]).length)
    problem("body", "would be the same for every case; put {{input}} or {{messages}} in it");
}

/** Whether a case could choose the server, and so where the headers' keys go. */
export const placesHost = (url: string): boolean => /^[^/]*(\/\/[^/?#]*)?\{\{/.test(url);

const unsendable = (why: string) => new CallError("request", "error", why);

/** A lone surrogate has no UTF-8 form, and would make encodeURIComponent throw. */
const encoded = (text: string): string => encodeURIComponent(Buffer.from(text).toString());

/** A header holds printable ASCII, and loses spaces at its ends. Anything else is percent-encoded. */
const inHeader = (text: string): string => text.replace(/[^ -$&-~]+|^ | $/g, encoded);

/** Fills a template for a request, in one pass, so that a case's own text is never read as a placeholder. */
export function templateFiller(template: Required<Template>): (request: Request) => Required<Template> {
  const placesPrompt = uses(template, "prompt");
  return (request) => {
    const { system, messages, case: item } = request;
    const input = inputOf(request);
    const values: Table = { ...contextOf(request), input, params: item.params, vars: item.vars };
    if (system && !placesPrompt) values.messages = [{ role: "system", content: system }, ...messages];

    function read(path: string): unknown {
      const keys = keysOf(path);
      const value = valueAt(values, keys);
      if (value !== undefined || keys.length === 1) return value;
      throw unsendable(`the request needs {{${path}}}, which this case does not have`);
    }
    const fill = (text: string, encode = (value: string) => value): string =>
      text.replace(PLACEHOLDER, (_, path: string) => encode(path === "input" ? inputText(input) : asText(read(path))));

    const url = fill(template.url, encoded);
    // No encoding keeps `..` from leading to another path.
    const dots = url !== template.url && /^[^?#]*?\/(\.\.?)(?=[/?#]|$)/.exec(url)?.[1];
    if (dots) throw unsendable(`${quote(dots)} cannot be a part of the url's path; send it in the query or the body`);
    return {
      url,
      headers: mapStrings(template.headers, (text) => fill(text, inHeader)) as Record<string, string>,
      body: mapStrings(template.body, (text) => {
        const alone = ALONE.exec(text);
        return alone ? read(alone[1]!) : fill(text);
      }),
    };
  };
}

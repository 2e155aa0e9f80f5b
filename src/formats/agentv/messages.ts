import { extname } from "node:path";
import * as z from "zod";
import { readBytes } from "../../base/files.ts";
import { asText, isTable, type Table, toJson } from "../../base/json.ts";
import { text } from "../../base/validate.ts";
import { keepText, textAt } from "../../base/yaml-text.ts";
import { templateFiller } from "../../suite/template.ts";
import type { Message, Part } from "../../suite/types.ts";
import { attempt, fail, locate, parse, type Place, type Project, textOf, under } from "./project.ts";
import { any } from "./schema.ts";

const messageSchema = z.object({
  role: z.enum(["system", "user", "assistant", "tool"]),
  content: any.optional(),
  name: text.optional(),
  tool_calls: z.array(z.object({ tool: text, input: any.optional(), output: any.optional() })).optional(),
});
const blockSchema = z.object({ type: z.enum(["text", "file", "image"]), value: z.string() });

const IMAGES: Record<string, string> = {
  ".png": "png",
  ".jpg": "jpeg",
  ".jpeg": "jpeg",
  ".gif": "gif",
  ".webp": "webp",
};

export function partOf(project: Project, block: unknown, at: Place): Part[] {
  if (typeof block === "string") return [{ type: "text", text: block }];
  const { type, value } = parse(project, blockSchema, keepText(block, "value"), at) ?? {};
  if (value === undefined) return [];
  if (type === "text") return [{ type, text: value }];
  const path = locate(project, value, at);
  if (!path) return [];
  const image = IMAGES[extname(path).toLowerCase()];
  if (image) {
    const data = attempt(project, () => readBytes(path).toString("base64")) ?? "";
    return [{ type: "image", media_type: `image/${image}`, data, path }];
  }
  if (type === "image") return fail(project, at, "an image must be a PNG, JPEG, GIF or WebP file") ?? [];
  return [
    { type: "file", name: value.replace(/^\/+/, ""), path, text: textOf(project, path).replaceAll("\r\n", "\n") },
  ];
}

function contentOf(project: Project, content: unknown, at: Place): Message["content"] {
  if (Array.isArray(content))
    return content.flatMap((block, index) => partOf(project, textAt(content, index) ?? block, under(at, index)));
  // Data is sent as JSON, and kept beside that for code judges.
  return isTable(content) ? [{ type: "text", text: toJson(content, 2), value: content } as Part] : asText(content);
}

export function inputMessages(project: Project, input: unknown, at: Place): Message[] {
  if (input === undefined) return [];
  if (!Array.isArray(input) && !(isTable(input) && "role" in input))
    return [{ role: "user", content: contentOf(project, input, at) }];
  return [input].flat().flatMap((given, index) => {
    const place = Array.isArray(input) ? under(at, index) : at;
    const message = parse(project, messageSchema, keepText(given, "content"), place);
    if (!message) return [];
    const { role, content, tool_calls = [] } = message;
    if (content === undefined && !tool_calls.length) fail(project, under(place, "content"), "missing; add it");
    // A provider takes a call only with its id and its result, so calls in a canned history are told in words.
    const calls = tool_calls.map((call): Part => ({ type: "text", text: toJson(call) }));
    const body = contentOf(project, content, under(place, "content"));
    if (!calls.length) return { role, content: body };
    return {
      role,
      content: [...(typeof body === "string" ? (body ? partOf(project, body, at) : []) : body), ...calls],
    };
  });
}

/** What a test expects: the case's `reference`, the answer that judges are shown, and the messages as written. */
export interface Expected {
  reference?: unknown;
  answer?: string;
  messages: Table[];
}

export function expectedOf(project: Project, given: unknown, at: Place): Expected {
  if (given === undefined) return { messages: [] };
  const listed = Array.isArray(given) && isTable(given[0]) && "role" in given[0];
  const messages = listed
    ? given.flatMap((each, index) => parse(project, messageSchema, keepText(each, "content"), under(at, index)) ?? [])
    : [isTable(given) && given.role === "assistant" ? given : { role: "assistant", content: given }];
  const { role, content, tool_calls } = (messages.at(-1) ?? {}) as Table;
  const blocks =
    Array.isArray(content) && content.length && content.every((each) => blockSchema.safeParse(each).success);
  const answer = blocks
    ? content
        .flatMap((block) => partOf(project, block, at).flatMap((part) => ("text" in part ? part.text : [])))
        .join("\n")
    : typeof content === "string"
      ? content
      : toJson(content ?? tool_calls, 2);
  const plain = messages.length === 1 && role === "assistant" && !tool_calls;
  return { reference: plain ? content : messages, answer, messages };
}

/** A copy with each `{{ a.b }}` filled in. One that is a whole value keeps its type; unknown names stay as written. */
export function withVars(value: unknown, vars: Table | undefined): unknown {
  if (!vars) return value;
  const valueOf = (name: string): unknown =>
    name
      .split(".")
      .reduce<unknown>(
        (at, key) => (typeof at === "object" && at && Object.hasOwn(at, key) ? (at as Table)[key] : undefined),
        vars,
      );
  if (typeof value === "string") {
    const whole = /^\{\{\s*([\w.-]+)\s*\}\}$/.exec(value)?.[1];
    return (whole && valueOf(whole)) ?? templateFiller(value)(valueOf);
  }
  if (Array.isArray(value)) return value.map((item) => withVars(item, vars));
  if (!isTable(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withVars(item, vars)]));
}

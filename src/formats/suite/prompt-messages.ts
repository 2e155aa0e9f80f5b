// The messages in a prompt's file: JSON, JSONL or YAML, as a bare list or as a request to a model holds them.
import * as z from "zod";
import type { Message } from "../../core/types.ts";
import { displayPath } from "../../lib/files.ts";
import { equal, isTable, type Table } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import type { Source } from "../../lib/source.ts";
import { parseWith, text } from "../../lib/validate.ts";
import { readSource, sourcesInLines } from "../sources.ts";
import { messageSchema } from "./schema.ts";

const ROLES = [...messageSchema.shape.role.options, "developer"] as const;
/** The keys under which a request holds its system text, and those that may hold its user turn. */
const SYSTEM_KEYS = ["system", "system_prompt", "systemPrompt", "instructions"];
const TEXT_KEYS = [...SYSTEM_KEYS, "prompt", "template", "content", "text"];

const parts = z.array(z.strictObject({ type: z.enum(["text", "input_text", "output_text"]), text: z.string() }));
const content = z.union([z.string(), parts]);
const joined = (given: z.infer<typeof content>): string =>
  typeof given === "string" ? given : given.map((part) => part.text).join("\n\n");

const messages = z.array(messageSchema.extend({ role: z.enum(ROLES), content })).min(1);
const request = z.strictObject({
  ...Object.fromEntries(TEXT_KEYS.map((key) => [key, z.union([text, parts]).optional()])),
  messages: messages.optional(),
});

const hasRole = (value: unknown): boolean =>
  isTable(value) && "role" in value && (ROLES.includes(value.role as never) || "content" in value);

/** Other data, such as `{"role": "a librarian", "task": "..."}`, is a prompt that happens to be written as JSON. */
function holdsMessages(data: unknown): boolean {
  if (Array.isArray(data)) return data.some(hasRole);
  if (!isTable(data)) return false;
  const keys = Object.keys(data);
  const isRequest =
    keys.some((key) => TEXT_KEYS.includes(key)) && ("model" in data || keys.every((key) => TEXT_KEYS.includes(key)));
  return isRequest || hasRole(data) || Object.values(data).some((list) => Array.isArray(list) && list.some(hasRole));
}

function messagesOf(source: Source): Message[] {
  const { data } = source;
  const isList = Array.isArray(data) || hasRole(data);
  const given: Table = isList
    ? { messages: parseWith(messages, [data].flat(), source) }
    : parseWith(request, data, source);
  const keys = TEXT_KEYS.filter((key) => given[key] !== undefined);
  // A lone text is the prompt, as in a text file. Beside a system text or messages, it is the user's turn.
  const isSystem = (key: string): boolean => SYSTEM_KEYS.includes(key) || (keys.length === 1 && !given.messages);
  const turn = (role: "system" | "user") => (key: string) => ({ role, content: given[key] as string });
  return [
    ...keys.filter(isSystem).map(turn("system")),
    ...((given.messages ?? []) as z.infer<typeof messages>),
    ...keys.filter((key) => !isSystem(key)).map(turn("user")),
  ].map((message) => ({
    ...message,
    role: message.role === "developer" ? "system" : message.role,
    content: joined(message.content),
  }));
}

/** The data in a prompt's file; undefined where it is only text. */
function sourceOf(path: string, written: string): Source | undefined {
  try {
    if (!/\.jsonl$/i.test(path)) return readSource(path, written);
    const problems: string[] = [];
    const lines = sourcesInLines(path, problems, written);
    if (problems.length) throw new SpecError(problems);
    const lineOf: Source["lineOf"] = ([index]) => lines[index as number]?.lineOf([]);
    return { file: displayPath(path), data: lines.map((line) => line.data), lineOf };
  } catch (error) {
    // Messages with a slip in their syntax must not be sent as one text.
    if (/\brole["']? *: *["']?(system|developer|user)\b/.test(written)) throw error;
    return undefined;
  }
}

const isEmpty = (data: unknown): boolean => [[], {}, { messages: [] }].some((empty) => equal(data, empty));

/** Undefined where the file holds something else, and so is a prompt of text. */
export function messagesIn(path: string, written: string): Message[] | undefined {
  const source = sourceOf(path, written);
  if (source && isEmpty(source.data)) return [];
  return source && holdsMessages(source.data) ? messagesOf(source) : undefined;
}

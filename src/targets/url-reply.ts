import { distance } from "fastest-levenshtein";
import type { Reply } from "../core/reply.ts";
import { asText, isTable, tryJson, valueAt } from "../lib/json.ts";
import { clip, excerpt } from "../lib/text.ts";
import { answerPathOf, readReply, replyFromValue } from "./agent-reply.ts";
import { agentFault, type CallError, unreadable } from "./types.ts";
import { keysOf } from "./url-body.ts";

export interface Paths {
  answer?: string;
  tool_calls?: string;
  usage?: string;
}

const NOT_CALLS = ["text", "output_text", "message", "thinking", "redacted_thinking", "reasoning", "tool_result"];
const isBlock = (item: unknown, types: string[]): boolean => isTable(item) && types.includes(item.type as string);
const isBlocks = (value: unknown): value is { type: string; text?: unknown; content?: unknown }[] =>
  Array.isArray(value) &&
  value.length > 0 &&
  value.every((item) => isBlock(item, [...NOT_CALLS, "tool_use", "function_call"]));

/** Anthropic's `content` and the Responses API's `output` mix text with calls and reasoning. */
function answerIn(value: unknown): unknown {
  if (!isBlocks(value)) return value;
  const texts = value.filter((block) => isBlock(block, ["text", "output_text", "message"]));
  return texts.map((block) => asText(block.text ?? answerIn(block.content))).join("");
}

function nowhere(body: unknown, key: keyof Paths, path: string): CallError {
  const keys = keysOf(path);
  while (valueAt(body, keys) === undefined) keys.pop();
  const last = valueAt(body, keys);
  const has = isTable(last)
    ? `has ${clip(Object.keys(last).join(", "), 200) || "no keys"}`
    : `is ${clip(asText(last))}`;
  return unreadable(`${key} = "${path}" finds nothing; ${keys.join(".") || "the response"} ${has}`);
}

/** APIs leave out an empty list of calls, so its last key may be absent; but not where it is evidently misspelt. */
function optionalAt(body: unknown, key: keyof Paths, path: string | undefined): unknown {
  if (path === undefined) return undefined;
  const keys = keysOf(path);
  const value = valueAt(body, keys);
  if (value !== undefined) return value;
  const parent = valueAt(body, keys.slice(0, -1));
  if (isTable(parent) && !Object.keys(parent).some((other) => distance(other, keys.at(-1)!) <= 2)) return undefined;
  throw nowhere(body, key, path);
}

/** A failure sent with status 200: `error`, or GraphQL's `errors` beside `data`. */
function errorIn(body: unknown): unknown {
  if (!isTable(body)) return undefined;
  return body.error || ("data" in body && Array.isArray(body.errors) && body.errors[0]);
}

/** OpenAI's two APIs put a refusal beside the answer, and stop as if all were well. */
function refusalIn(body: unknown): string | undefined {
  const parts = [valueAt(body, ["output"])].flat().flatMap((item) => valueAt(item, ["content"]));
  const holder = valueAt(body, ["choices", "0", "message"]) ?? parts.find((part) => isBlock(part, ["refusal"]));
  const refusal = valueAt(holder, ["refusal"]);
  return typeof refusal === "string" ? refusal : undefined;
}

/** The body of a successful response as a Reply. */
export function replyFromBody(text: string, contentType: string, given: Paths): Reply {
  const noReply = (why: string): CallError => unreadable(`${why}: ${excerpt(text)}`);
  if (contentType.includes("text/event-stream")) throw noReply("the response is a stream; ask for a whole one");
  const body = tryJson(text);
  const paths = { ...given, answer: given.answer ?? answerPathOf(body) };
  const pathless = Object.values(paths).every((path) => path === undefined);
  if (body === undefined) {
    if (!pathless || contentType.includes("json")) throw noReply("the response is not JSON");
    if (/^\s*<(!doctype html|html)/i.test(text)) throw noReply("the response is a web page");
    return { text, tool_calls: [] };
  }
  const answer = paths.answer === undefined ? body : valueAt(body, keysOf(paths.answer));
  const error = /^errors?$/.test(keysOf(paths.answer ?? "")[0] ?? "") ? undefined : errorIn(body);
  if (error) throw agentFault(`the agent reported an error: ${clip(asText(error), 500)}`);
  if (pathless)
    return typeof body === "object" || contentType.includes("json") ? replyFromValue(body) : { text, tool_calls: [] };

  const found = optionalAt(body, "tool_calls", paths.tool_calls);
  const calls =
    Array.isArray(found) || isTable(found) ? [found].flat().filter((item) => !isBlock(item, NOT_CALLS)) : found;
  // A turn that only calls tools has no text to find.
  if (answer === undefined && !(calls as unknown[] | undefined)?.length) throw nowhere(body, "answer", paths.answer!);
  const value = answerIn(answer) ?? "";
  const stop_reason = ["choices.0.finish_reason", "stop_reason", "finish_reason", "incomplete_details.reason"]
    .map((path) => valueAt(body, keysOf(path)))
    .find((reason) => typeof reason === "string");
  const refusal = refusalIn(body);
  return readReply({
    [typeof value === "string" ? "text" : "output"]: value,
    tool_calls: calls,
    usage: optionalAt(body, "usage", paths.usage),
    stop_reason,
    ...(refusal && { flaw: "refused", flaw_detail: refusal }),
  });
}

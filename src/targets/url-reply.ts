import { distance } from "fastest-levenshtein";
import { failureKey } from "../core/failure.ts";
import type { Reply } from "../core/reply.ts";
import { asText, isTable, type Table, tryJson, valueAt } from "../lib/json.ts";
import { messageOf } from "../lib/problems.ts";
import { clip, excerpt } from "../lib/text.ts";
import { flawIn, readReply, replyFromText, replyFromValue, reported } from "./agent-reply.ts";
import { readConversation, textOf } from "./conversation.ts";
import { envelopeOf } from "./envelope.ts";
import { WIRES } from "./model/wires/index.ts";
import { stopReasonIn, worstReason } from "./stop-reason.ts";
import { CallError, type Request, unreadable } from "./types.ts";
import { keysOf } from "./url-template.ts";

interface Paths {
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

const isThought = (item: unknown): boolean =>
  isTable(item) &&
  (item.thought === true || isBlock(item, ["thinking", "reasoning", "reasoning_text", "summary_text"]));

/** Anthropic's `content`, Google's `parts` and the Responses API's `output` mix text with calls and reasoning. */
function answerIn(value: unknown): unknown {
  const hasThought = Array.isArray(value) && value.some(isThought);
  if (!isBlocks(value)) return readConversation(value)?.text ?? (hasThought ? textOf(value.filter(isTable)) : value);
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

/** A failure sent with status 200. One that the path leads to is the agent's data. */
function refuseFailure(holder: Table, path: string | undefined, isAnswer: boolean): void {
  // Servers in Go send a blank error for none.
  const key = failureKey({ ...holder, error: holder.error || undefined });
  // A model API's own status says why it stopped, which its wire reads.
  if (!key || keysOf(path ?? "").includes(key) || (key === "status" && envelopeOf(holder))) return;
  if (/^errors?$/.test(key)) throw reported(holder, key);
  if (!isAnswer) throw reported(holder, key, 'set answer = "$" to grade the whole response as data');
}

/** The tables that the answer stands in, the nearest first. Any of them may say that it is not whole. */
function holdersOf(body: unknown, path = ""): Table[] {
  const keys = keysOf(path);
  return [...keys.map((_, at) => valueAt(body, keys.slice(0, keys.length - at))), body].filter(isTable);
}

/** A model API's response, read by the code that reads it for a model target. */
function readEnvelope(holders: Table[]): Reply | undefined {
  const body = holders.find(envelopeOf);
  if (!body) return undefined;
  const error = body.error || valueAt(body, ["choices", "0", "error"]);
  if (error) throw reported({ error, usage: body.usage }, "error");
  try {
    return WIRES[envelopeOf(body)!.wire].read(body);
  } catch (error) {
    throw error instanceof CallError ? error : unreadable(`the response holds no answer: ${messageOf(error)}`);
  }
}

/** The conversation that a path such as `messages[-1].content` leads into, held to the rules for returned messages. */
function conversationOn(body: unknown, path = "", request?: Request): Table | undefined {
  const keys = keysOf(path);
  const list = keys.includes("-1") && valueAt(body, keys.slice(0, keys.indexOf("-1")));
  return Array.isArray(list) ? readConversation(list, request) : undefined;
}

/** The calls at their path, or undefined where the response does not say. */
function callsAt(body: unknown, path: string | undefined): unknown {
  const found = optionalAt(body, "tool_calls", path);
  if (Array.isArray(found) || isTable(found)) return [found].flat().filter((item) => !isBlock(item, NOT_CALLS));
  // A chat message has no list where it has no calls.
  const holder = path && valueAt(body, keysOf(path).slice(0, -1));
  return found ?? (isTable(holder) && holder.role === "assistant" ? [] : undefined);
}

/** The body of a successful response as a Reply. */
export function replyFromBody(text: string, contentType: string, paths: Paths, request?: Request): Reply {
  const noReply = (why: string): CallError => unreadable(`${why}: ${excerpt(text)}`);
  if (contentType.includes("text/event-stream")) throw noReply("the response is a stream; ask for a whole one");
  const body = tryJson(text);
  const pathless = Object.values(paths).every((path) => path === undefined);
  if (body === undefined) {
    if (!pathless || contentType.includes("json")) throw noReply("the response is not JSON");
    if (/^\s*<(!doctype html|html)/i.test(text)) throw noReply("the response is a web page");
    return replyFromText(text);
  }
  const holders = holdersOf(body, paths.answer);
  const answer = paths.answer === undefined ? body : valueAt(body, keysOf(paths.answer));
  const outer = holders.filter((holder) => holder !== answer || holder === body);
  for (const holder of outer) refuseFailure(holder, paths.answer, holder === answer && (pathless || !!paths.answer));
  if (holders.some(isThought))
    throw unreadable(`answer = "${paths.answer}" leads to reasoning; end the path at the list of the message's parts`);
  const envelope = readEnvelope(holders);
  if (pathless && !envelope)
    return typeof body === "object" || contentType.includes("json")
      ? replyFromValue(body, request)
      : replyFromText(text);

  const calls = envelope?.flaw ? undefined : callsAt(body, paths.tool_calls);
  // A turn that only calls tools, or that was refused, has no text to find.
  if (answer === undefined && !envelope?.flaw && !(calls as unknown[] | undefined)?.length)
    throw nowhere(body, "answer", paths.answer!);
  // A path to the whole response, or to a list of its parts, leads to reasoning and calls as well as the answer.
  const value = envelope && (envelopeOf(answer) || Array.isArray(answer)) ? envelope.text : (answerIn(answer) ?? "");
  const { tool_calls: listed, calls_unknown, served_model, reasoning, flaw, flaw_detail, usage, cost } = envelope ?? {};
  const said = envelope
    ? undefined
    : (conversationOn(body, paths.answer, request) ?? readConversation(answer, request));
  // A path into the last message misses the calls of those before it.
  const history = envelope ? undefined : conversationOn(body, paths.tool_calls, request);
  const missed = history && (history.calls_unknown || (history.tool_calls as unknown[]).length > [calls].flat().length);
  const unknown = calls_unknown || missed || outer.some((holder) => holder.calls_unknown === true);
  const refusal =
    said?.flaw_detail ?? outer.map((holder) => holder.refusal).find((each) => each && typeof each === "string");
  return readReply({
    [typeof value === "string" ? "text" : "output"]: value,
    tool_calls: (calls as unknown[] | undefined)?.length || !listed ? calls : listed,
    // An agent behind a model's API may call tools of its own, so only a path says that the list is whole.
    calls_unknown: !!unknown || paths.tool_calls === undefined,
    usage: (flaw ? undefined : optionalAt(body, "usage", paths.usage)) ?? usage,
    stop_reason: worstReason([envelope?.stop_reason, said?.stop_reason, stopReasonIn(outer)]),
    ...(refusal && !flaw ? { flaw: "refused", flaw_detail: refusal } : { flaw: flaw ?? flawIn(outer), flaw_detail }),
    earlier: said?.earlier,
    calls_done: said?.calls_done,
    served_model,
    reasoning,
    cost,
  });
}

import * as z from "zod";
import { type Reply, type Span, sumUsage, textReply, type ToolCall, type Usage, withCalls } from "../core/reply.ts";
import { asText, isTable, type Table, tryJson } from "../lib/json.ts";
import { parseOutput, table, text } from "../lib/validate.ts";
import { readConversation } from "./conversation.ts";
import { envelopeOf } from "./envelope.ts";
import { flawOf } from "./finish.ts";
import { agentFault, unreadable } from "./types.ts";

/** Other languages write null for what they lack. */
export const maybe = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.nullish().transform((value) => value ?? undefined);

const amount = z.number().min(0);

/** Arguments as a table or as JSON text. Text that holds no table is the agent's own mistake, so it becomes null. */
function readArguments(given: unknown): Table | null | undefined {
  if (given === undefined || given === null) return undefined;
  const value = typeof given === "string" ? (given.trim() ? tryJson(given) : {}) : given;
  return isTable(value) ? value : null;
}

/** Ours `{name, args}`, Anthropic's `{name, input}`, the AI SDK's `{toolName, input}`, and OpenAI's, nested or flat. */
const toolCall = z.preprocess(
  (given) => {
    if (!isTable(given)) return typeof given === "string" ? { name: given } : given;
    const call = isTable(given.function) ? given.function : given;
    const args = call.args ?? call.arguments ?? call.input;
    const id = given.call_id ?? given.toolCallId ?? given.id;
    return { name: call.name ?? call.tool ?? call.toolName, args, id, output: given.output ?? given.result };
  },
  z.object({
    name: text,
    args: maybe(z.union([z.string(), table])),
    id: maybe(z.coerce.string()),
    output: z.unknown().optional(),
  }),
);

const numbers = z.record(z.string(), maybe(amount));

/** Counts under our names, from ours, OpenAI's, Anthropic's or the AI SDK's. */
const usage = z.preprocess((given) => {
  if (!isTable(given)) return given;
  const { prompt_tokens, completion_tokens, cache_read_input_tokens, cache_creation_input_tokens, ...rest } = given;
  const detail = (key: string, ...tables: unknown[]): unknown => tables.find(isTable)?.[key];
  const counts: Table = {
    input_tokens: prompt_tokens ?? rest.inputTokens,
    output_tokens: completion_tokens ?? rest.outputTokens,
    cache_read_tokens:
      cache_read_input_tokens ??
      rest.cachedInputTokens ??
      detail("cached_tokens", rest.prompt_tokens_details, rest.input_tokens_details),
    cache_write_tokens: cache_creation_input_tokens,
    reasoning_tokens:
      rest.reasoningTokens ?? detail("reasoning_tokens", rest.completion_tokens_details, rest.output_tokens_details),
  };
  // Vendors put tiers and tables beside the counts; only a count of tokens has to be a number.
  const kept = Object.entries(rest).filter(([key, value]) => typeof value === "number" || key.endsWith("_tokens"));
  const all = Object.fromEntries([...Object.entries(counts), ...kept].filter(([, value]) => value != null));
  // Anthropic alone leaves cached tokens out of its input count.
  if (typeof all.input_tokens === "number")
    all.input_tokens += Number(cache_read_input_tokens ?? 0) + Number(cache_creation_input_tokens ?? 0);
  return all;
}, numbers);

const span = z.strictObject({
  name: text,
  kind: maybe(z.enum(["llm", "tool", "agent", "step"])),
  parent: maybe(z.int().min(0)),
  start: maybe(z.number()),
  end: maybe(z.number()),
  elapsed: maybe(amount),
  input: z.unknown().optional(),
  output: z.unknown().optional(),
  error: z.unknown().optional(),
  status: z.unknown().optional(),
  usage: maybe(usage),
  metadata: maybe(table),
});

const spans = z.array(span).superRefine((list, context) => {
  for (const [at, { parent = -1, start = -Infinity, end = Infinity }] of list.entries()) {
    if (parent >= at)
      context.addIssue({ code: "custom", path: [at, "parent"], message: "must be the index of an earlier span" });
    if (end < start) context.addIssue({ code: "custom", path: [at, "end"], message: "is before its start" });
  }
});

/** A reply as any kind of agent writes it. Strict, as a mistyped `tool_calls` would pass every `not_calls` check. */
const replySchema = z.strictObject({
  text: maybe(z.string()),
  output: z.unknown().optional(),
  tool_calls: maybe(z.array(toolCall)),
  calls_unknown: maybe(z.boolean()),
  usage: maybe(usage),
  spans: maybe(spans),
  cost: maybe(amount),
  elapsed: maybe(amount),
  flaw: maybe(z.enum(["truncated", "refused", "blocked", "step_limit", "malformed"])),
  flaw_detail: maybe(z.string()),
  stop_reason: maybe(z.string()),
  reasoning: maybe(z.string()),
  served_model: maybe(z.string()),
  error: z.unknown().optional(),
});

/** A value as a schema reads it, or an error for this trial that names each field at fault. */
export function readShape<T>(schema: z.ZodType<T>, value: unknown): T {
  return parseOutput(schema, value, (why) => unreadable(`the reply cannot be read: ${why}`));
}

export const callOf = (name: string, input: unknown, id?: string): ToolCall => ({
  name,
  args: readArguments(input) ?? undefined,
  id,
});

export const callsIn = (trace: Span[]): ToolCall[] =>
  trace.flatMap(({ kind, name, input }) => (kind === "tool" ? callOf(name, input) : []));

/** The total of a trace. A span's counts include its descendants', so only the outermost that has any is added. */
export function usageIn(trace: Span[]): Usage | undefined {
  const parts: (Usage | undefined)[] = [];
  const counted: boolean[] = [];
  for (const { parent, kind, usage } of trace) {
    const above = parent !== undefined && counted[parent]!;
    // A model call with no counts makes the total unknown.
    const counts = !!usage || kind === "llm";
    if (counts && !above) parts.push(usage);
    counted.push(above || counts);
  }
  return sumUsage(parts);
}

/** Spans in the order they started, as programs often list them in the order they ended. */
function inStartOrder(trace: Span[]): Span[] {
  if (trace.some(({ start, parent }) => start === undefined || start < (trace[parent ?? -1]?.start ?? start)))
    return trace;
  const sorted = trace.toSorted((a, b) => a.start! - b.start!);
  const places = new Map(sorted.map((each, at) => [each, at]));
  return sorted.map((each) =>
    each.parent === undefined ? each : { ...each, parent: places.get(trace[each.parent]!) },
  );
}

/** A reply object as a Reply. */
export function readReply(value: unknown): Reply {
  const { text, tool_calls, calls_unknown, spans, error, ...rest } = readShape(
    replySchema,
    readConversation(value) ?? value,
  );
  if (error) throw agentFault(`the agent reported an error: ${asText(error)}`, rest.usage);
  if (text === undefined && rest.output === undefined && !tool_calls && !spans && !rest.flaw)
    throw unreadable("the reply cannot be read: text: missing; add it");
  const reply: Reply = { text: text ?? asText(rest.output ?? ""), tool_calls: [], ...rest };
  if (calls_unknown || (!tool_calls && !spans)) reply.calls_unknown = true;
  reply.flaw ??= flawOf(reply.stop_reason);
  for (const { name, args: given, id } of tool_calls ?? []) {
    const args = readArguments(given);
    if (args === null && !reply.flaw)
      Object.assign(reply, { flaw: "malformed", flaw_detail: `the arguments of ${name} are not a JSON object` });
    reply.tool_calls.push({ name, ...(args && { args }), ...(id && { id }) });
  }
  const given = (spans ?? []).map((each) => ({ ...each, kind: each.kind ?? (each.name === "llm" ? "llm" : "tool") }));
  const outputs = tool_calls?.map((call) => call.output);
  const trace = withCalls(inStartOrder(given), reply.tool_calls, outputs);
  // Spans may show calls that the list lacks, such as a sub-agent's.
  const traced = callsIn(trace);
  if (traced.length > reply.tool_calls.length) reply.tool_calls = traced;
  if (trace.length) reply.trace = trace;
  reply.usage ??= usageIn(trace);
  return reply;
}

/** Whether a table is meant as a reply. `{text, label}` is an agent's own data; `{text, toolCalls}` is a slip. */
function isReplyObject(value: unknown): value is Table {
  if (!isTable(value)) return false;
  const keys = Object.keys(value);
  if (keys.some((key) => /^(tool_?calls?|spans)$/i.test(key))) return true;
  if ("text" in value && "usage" in value) return true;
  return (
    ("text" in value || "output" in value || !!value.error) &&
    keys.every((key) => Object.hasOwn(replySchema.shape, key))
  );
}

const EVENT_STREAM = /^\s*(?:(?:event|id): ?.*\r?\n)*data: ?[[{].*\r?\n\r?\n(?:event|id|data):/;

/** Text that an agent gave with no word of its calls. */
export function replyFromText(text: string): Reply {
  // Its events hold tool results and reasoning beside the pieces of the answer.
  if (EVENT_STREAM.test(text)) throw unreadable("the reply is a stream of events; give the answer's text alone");
  return textReply(text);
}

/** What a function returned: text, a reply object, messages, or any other value. */
export function replyFromValue(value: unknown): Reply {
  if (typeof value === "string") return replyFromText(value);
  if (value === undefined) throw agentFault("the function returned nothing; return the answer");
  const path = envelopeOf(value)?.answer;
  if (path) throw unreadable(`the function returned a model's whole response; return the text in ${path}`);
  return readReply(readConversation(value) ?? (isReplyObject(value) ? value : { output: value }));
}

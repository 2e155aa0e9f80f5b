// OpenTelemetry's JSON encoding, read by the GenAI semantic conventions.
import * as z from "zod";
import type { Reply, Span, Usage } from "../../core/reply.ts";
import { asText, isTable, type Table, tryJson } from "../../lib/json.ts";
import { callOf, callsIn, flawOf, usageIn } from "../agent-reply.ts";
import { agentFault, unreadable } from "../types.ts";

function fromAnyValue(value: unknown): unknown {
  if (!isTable(value)) return undefined;
  const items = (holder: unknown): unknown[] => (isTable(holder) && Array.isArray(holder.values) ? holder.values : []);
  if (value.arrayValue) return items(value.arrayValue).map(fromAnyValue);
  if (value.kvlistValue) return fromPairs(items(value.kvlistValue));
  if (value.intValue !== undefined) return tryJson(`${value.intValue}`);
  return value.stringValue ?? value.doubleValue ?? value.boolValue ?? value.bytesValue;
}

const fromPairs = (pairs: unknown[]): Table =>
  Object.fromEntries(pairs.filter(isTable).map(({ key, value }) => [key, fromAnyValue(value)]));

const attributes = z.array(z.unknown()).default([]).transform(fromPairs);
/** Hex ids come in either case. Protobuf's generic JSON writes base64, where case matters. */
const id = z.string().transform((text) => (/^[\da-f]*$/i.test(text) ? text.toLowerCase() : text));
const nanoseconds = z.coerce.bigint("expected nanoseconds").transform((time) => Number(time / 1000n) / 1000);

const otelSpan = z.object({
  traceId: id,
  spanId: id,
  parentSpanId: id.optional(),
  name: z.string().default(""),
  startTimeUnixNano: nanoseconds,
  endTimeUnixNano: nanoseconds,
  status: z.object({ code: z.unknown().optional(), message: z.string().optional() }).optional(),
  attributes,
});
export type OtelSpan = z.output<typeof otelSpan>;

/** One export request, as its spans. Each also carries its resource's attributes. */
export const otlpSchema: z.ZodType<OtelSpan[]> = z
  .object({
    resourceSpans: z.array(
      z.object({
        resource: z.object({ attributes }).optional(),
        scopeSpans: z.array(z.object({ spans: z.array(otelSpan).default([]) })).default([]),
      }),
    ),
  })
  .transform(({ resourceSpans }) =>
    resourceSpans.flatMap(({ resource, scopeSpans }) =>
      scopeSpans.flatMap(({ spans }) =>
        spans.map((span) => ({ ...span, attributes: { ...resource?.attributes, ...span.attributes } })),
      ),
    ),
  );

const KINDS = new Map<unknown, Span["kind"]>([
  ["chat", "llm"],
  ["generate_content", "llm"],
  ["text_completion", "llm"],
  ["execute_tool", "tool"],
  ["invoke_agent", "agent"],
  ["invoke_workflow", "agent"],
]);

const COUNTS = {
  input_tokens: ["input_tokens", "prompt_tokens"],
  output_tokens: ["output_tokens", "completion_tokens"],
  cache_read_tokens: ["cache_read.input_tokens"],
  cache_write_tokens: ["cache_write.input_tokens", "cache_creation.input_tokens"],
  reasoning_tokens: ["reasoning.output_tokens"],
};

/** Where an SDK cannot record structure, it records JSON text. */
function structured(value: unknown): unknown {
  return typeof value === "string" && /^\s*[[{]/.test(value) ? (tryJson(value) ?? value) : value;
}

const tables = (value: unknown): Table[] => (Array.isArray(value) ? value.filter(isTable) : []);
const outputOf = (span: OtelSpan): Table[] => tables(structured(span.attributes["gen_ai.output.messages"]));
const partsOf = (message: Table | undefined, type: string): Table[] =>
  tables(message?.parts).filter((part) => part.type === type);

function toSpan(span: OtelSpan): Span {
  const read = (key: string): unknown => span.attributes[`gen_ai.${key}`];
  const kind = KINDS.get(read("operation.name")) ?? (read("tool.name") ? "tool" : "step");
  const named = kind === "tool" ? read("tool.name") : kind === "agent" ? read("agent.name") : undefined;
  let usage: Usage | undefined;
  for (const [count, keys] of Object.entries(COUNTS)) {
    const amount = keys.map((key) => read(`usage.${key}`)).find((value) => typeof value === "number");
    if (amount !== undefined) (usage ??= {})[count] = amount;
  }
  const last = outputOf(span).at(-1);
  const failed = span.status?.code === 2 || span.status?.code === "STATUS_CODE_ERROR";
  return {
    name: kind === "llm" ? "llm" : asText(named ?? span.name.replace(/^(execute_tool|invoke_agent) /, "")),
    kind,
    start: span.startTimeUnixNano,
    end: span.endTimeUnixNano,
    input: structured(read(kind === "tool" ? "tool.call.arguments" : "input.messages")),
    output: last
      ? partsOf(last, "text")
          .map((part) => asText(part.content))
          .join("")
      : structured(read("tool.call.result")),
    error: failed ? span.status!.message || (span.attributes["error.type"] ?? "error") : undefined,
    usage,
    metadata: Object.fromEntries(
      Object.entries(span.attributes).filter(([key]) => !/\.(messages|arguments|result)$/.test(key)),
    ),
  };
}

/** Parents before children, and otherwise in the order they started. */
function inOrder(spans: OtelSpan[]): OtelSpan[] {
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  const seen = new Set<OtelSpan>();
  const ordered: OtelSpan[] = [];
  for (const span of [...byId.values()].sort((a, b) => a.startTimeUnixNano - b.startTimeUnixNano)) {
    const line: OtelSpan[] = [];
    for (let next: OtelSpan | undefined = span; next && !seen.has(next); next = byId.get(next.parentSpanId ?? "")) {
      seen.add(next);
      line.push(next);
    }
    while (line.length) ordered.push(line.pop()!);
  }
  return ordered;
}

/** The spans of one trace as a Reply. */
export function replyFromOtel(given: OtelSpan[]): Reply {
  const all = inOrder(given);
  const ids = new Set(all.map((span) => span.spanId));
  const first = toSpan(all[0]!);
  const lone = all.filter((span) => !ids.has(span.parentSpanId ?? "")).length === 1;
  const root = lone && first.kind !== "llm" && first.kind !== "tool" ? first : undefined;
  const spans = root ? all.slice(1) : all;
  const places = new Map(spans.map((span, at) => [span.spanId, at]));
  const trace: Span[] = spans.map((span) => ({ ...toSpan(span), parent: places.get(span.parentSpanId ?? "") }));

  // The answer is the root's, or else that of whatever spoke last. An earlier turn is never taken for it.
  const speakers = spans.filter((span, at) => trace[at]!.kind === "llm" || outputOf(span).length);
  const speaker =
    root?.output === undefined ? speakers.sort((a, b) => a.endTimeUnixNano - b.endTimeUnixNano).at(-1) : all[0];
  const said = speaker && toSpan(speaker);
  const usage = root?.usage ?? usageIn(trace);
  const error = root?.error ?? said?.error;
  if (error) throw agentFault(`the trace ends in an error: ${asText(error)}`);
  if (said?.output === undefined)
    throw unreadable("the trace holds no answer; have the SDK capture gen_ai.output.messages");

  // Where only model calls are instrumented, the calls that they asked for are all that is known of tools.
  const ran = new Set(trace.flatMap(({ kind, name }) => (kind === "tool" ? name : [])));
  const asked = all.flatMap(outputOf).flatMap((message) => partsOf(message, "tool_call"));
  for (const call of new Map(asked.map((call) => [call.id ?? call, call])).values()) {
    const { name, args } = callOf(asText(call.name), call.arguments);
    if (!ran.has(name)) trace.push({ name, kind: "tool", input: args });
  }
  const reasons = speaker!.attributes["gen_ai.response.finish_reasons"];
  const stop_reason = (outputOf(speaker!).at(-1)?.finish_reason ?? [reasons].flat().at(-1)) as string | undefined;
  const end = all.reduce((latest, span) => Math.max(latest, span.endTimeUnixNano), 0);
  return {
    text: asText(said.output),
    tool_calls: callsIn(trace),
    stop_reason,
    flaw: flawOf(stop_reason),
    usage,
    served_model: speakers.at(-1)?.attributes["gen_ai.response.model"] as string | undefined,
    elapsed: Math.round((end - first.start!) * 1000) / 1000,
    root: root && { ...root, usage, output: said.output },
    trace,
  };
}

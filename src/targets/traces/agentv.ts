import * as z from "zod";
import { asText, isTable, type Table } from "../../base/json.ts";
import { table, text } from "../../base/validate.ts";
import type { Reply, Span } from "../../suite/reply.ts";
import type { Message } from "../../suite/types.ts";
import { maybe, readArguments, readShape } from "../agent-reply.ts";

const time = maybe(z.union([z.number(), z.string().transform(Date.parse).pipe(z.number("is not a date and time"))]));
/** AgentV drops a negative amount. */
const amount = maybe(z.number()).transform((value) => (value !== undefined && value >= 0 ? value : undefined));

const toolCall = z.object({
  tool: text,
  input: z.unknown().optional(),
  output: z.unknown().optional(),
  id: maybe(z.string()),
  status: maybe(z.string()),
  start_time: time,
  end_time: time,
  duration_ms: amount,
});

const messages = z.array(
  z.object({
    role: text,
    content: z.unknown().optional(),
    name: maybe(z.string()),
    tool_calls: maybe(z.array(toolCall)),
    metadata: maybe(table),
  }),
);

const outputSchema = z.object({
  output: maybe(messages),
  output_messages: maybe(messages),
  text: z.unknown().optional(),
  token_usage: maybe(z.object({ input: amount, output: amount, cached: amount, reasoning: amount })),
  cost_usd: amount,
  duration_ms: amount,
});

function textOf(content: unknown): string {
  const blocks = Array.isArray(content) && content.every((block) => isTable(block) && typeof block.type === "string");
  if (!blocks || !content.some((block) => block.type === "text")) return asText(content ?? undefined);
  return content.flatMap((block) => (block.type === "text" ? asText(block.text ?? block.value) : [])).join("\n");
}

/** AgentV's own test: an output file is the answer verbatim, unless it holds messages or `text`. */
export function isAgentvOutput(value: unknown): value is Table {
  if (!isTable(value)) return false;
  const output = value.output ?? value.output_messages;
  return (Array.isArray(output) && output.some((item) => isTable(item) && "role" in item)) || "text" in value;
}

/** AgentV's output shape (messages with tool calls, `token_usage`, `cost_usd`, `duration_ms`) as a Reply. */
export function replyFromAgentv(value: unknown): Reply {
  const { output, output_messages, text, token_usage: tokens, cost_usd, duration_ms } = readShape(outputSchema, value);
  const turns = output ?? output_messages ?? [];
  const calls = turns.flatMap((turn) => turn.tool_calls ?? []);
  const toCall = ({ tool, input, id }: (typeof calls)[number]): Reply["tool_calls"][number] => ({
    name: tool,
    args: readArguments(input) ?? undefined,
    id,
  });
  const trace = calls.map(
    ({ tool, input, output, status, start_time: start, end_time: end, duration_ms: elapsed }): Span => {
      end ??= start !== undefined && elapsed !== undefined ? start + elapsed : undefined;
      return { name: tool, kind: "tool", input, output, status, start, end, elapsed };
    },
  );
  const answer = turns.findLast(({ role, content }) => role === "assistant" && textOf(content))?.content ?? text;
  const counts = {
    input_tokens: tokens?.input,
    output_tokens: tokens?.output,
    cache_read_tokens: tokens?.cached,
    reasoning_tokens: tokens?.reasoning,
  };
  const reply: Reply = {
    text: textOf(answer),
    tool_calls: calls.map(toCall),
    trace,
    cost: cost_usd,
    elapsed: duration_ms,
  };
  if (tokens) reply.usage = Object.fromEntries(Object.entries(counts).filter(([, count]) => count !== undefined));
  if (turns.length)
    reply.messages = turns.map(({ role, content, name, tool_calls }) => ({
      role: role as Message["role"],
      content: textOf(content),
      name,
      tool_calls: tool_calls?.map(toCall),
    }));
  return reply;
}

import { isTable, type Table, tryJson } from "../base/json.ts";
import type { Reply, Span } from "../suite/reply.ts";
import { isAgentvOutput, replyFromAgentv } from "./traces/agentv.ts";
import { CallError } from "./types.ts";

const messagesIn = (record: Table): Table[] => [record.output ?? record.output_messages].flat().filter(isTable);

/** A record of messages as a Reply, in which each assistant message counts as a model call. */
export function replyFromRecord(record: Table): Reply {
  if ("tool_calls" in record || messagesIn(record).some((message) => "toolCalls" in message))
    throw new CallError("parse", "error", "the reply cannot be read: calls go under tool_calls, inside a message");
  const reply = replyFromAgentv(record);
  const calls = (reply.trace ?? []).values();
  const messages = reply.messages ?? [{ role: "assistant", tool_calls: [] }];
  reply.trace = messages.flatMap(({ role, tool_calls = [] }): Span[] => [
    ...(role === "assistant" ? [{ name: "llm", kind: "llm" as const }] : []),
    ...tool_calls.map(() => calls.next().value!),
  ]);
  // In this shape, cached tokens are counted beside the input and not within it.
  const { input_tokens = 0, output_tokens = 0, cache_read_tokens } = reply.usage ?? {};
  if (cache_read_tokens) reply.usage!.with_cached_tokens = input_tokens + output_tokens + cache_read_tokens;
  return reply;
}

/** An output file is the answer as it stands, unless it is a record of messages. */
export function replyFromFile(text: string): Reply {
  const value = /^\s*\{/.test(text) ? tryJson(text) : undefined;
  const hasCalls = isTable(value) && messagesIn(value).some((message) => "tool_calls" in message);
  if (hasCalls || isAgentvOutput(value)) return replyFromRecord(value);
  return { text, tool_calls: [], trace: [{ name: "llm", kind: "llm" }] };
}

/** The records of JSONL, each with its line. It throws on a line that holds none. */
export function recordsIn(text: string): [record: Table, line: number][] {
  return text.split("\n").flatMap((line, at): [Table, number][] => {
    if (!line.trim()) return [];
    const record = tryJson(line);
    if (isTable(record)) return [[record, at + 1]];
    throw new Error(`line ${at + 1} is not a JSON object`);
  });
}

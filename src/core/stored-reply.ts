import { splitThinking } from "./reasoning.ts";
import type { Reply, Trace } from "./reply.ts";

/**
 * The reply in a line of trials.jsonl. A run that is not `current` was stored before unknown calls were marked and
 * before agents' reasoning was set apart, so its reply is held to those rules now.
 */
export function storedReply(
  { response, reply: text, trace }: { response: Partial<Reply>; reply: string; trace?: Trace },
  current: boolean,
): Reply {
  // The last model call is stored without its output, where that is the reply's own text.
  const last = trace?.findLast((span) => span.kind === "llm");
  const whole = trace?.map((span) => (span === last && !("output" in span) ? { ...span, output: text } : span));
  const reply: Reply = { tool_calls: [], ...response, text, trace: whole };
  for (const part of current ? [] : [reply, ...(reply.turns ?? [])]) {
    if (!part.tool_calls.length && !part.trace?.length) part.calls_unknown = true;
    splitThinking(part);
  }
  return reply;
}

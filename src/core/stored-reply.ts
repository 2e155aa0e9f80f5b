import { splitThinking } from "./reasoning.ts";
import { type Reply, type Trace, withLastOutput } from "./reply.ts";

/**
 * The reply in a line of trials.jsonl. A run that is not `current` was stored before unknown calls were marked and
 * before agents' reasoning was set apart, so its reply is held to those rules now.
 */
export function storedReply(
  { response, reply: text, trace }: { response: Partial<Reply>; reply: string; trace?: Trace },
  current: boolean,
): Reply {
  const reply: Reply = { tool_calls: [], ...response, text, trace: withLastOutput(trace, text) };
  for (const part of current ? [] : [reply, ...(reply.turns ?? [])]) {
    if (!part.tool_calls.length && !part.trace?.length) part.calls_unknown = true;
    splitThinking(part);
  }
  return reply;
}

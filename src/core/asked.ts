import { toMessages } from "./messages.ts";
import type { Case, Message } from "./types.ts";

/** What a case asks, as against what must hold of the answer. A stored reply answers only a case that asks the same. */
export function askedOf({ input, vars, params, env, tool_results, turns }: Case): unknown {
  return [
    toMessages(input).map(withoutPaths),
    vars,
    params,
    env,
    tool_results,
    turns?.map((turn) => toMessages(turn.input).map(withoutPaths)),
  ];
}

/** A message without its attachments' paths, which differ from one machine to the next. */
export function withoutPaths({ content, ...message }: Message): unknown {
  return {
    ...message,
    content: typeof content === "string" ? content : content.map((part) => ({ ...part, path: undefined })),
  };
}

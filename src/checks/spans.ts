import { type Reply, type Span, withCalls } from "../core/reply.ts";
import type { Message } from "../core/types.ts";
import { groupBy } from "../lib/collections.ts";

/** A reply's spans, with the indexes of each one's children. The trial's own children are under `undefined`. */
export interface Tree {
  spans: Span[];
  children: Map<number | undefined, number[]>;
}

const trees = new WeakMap<Reply, Tree>();

export function treeOf(reply: Reply): Tree {
  let tree = trees.get(reply);
  if (tree) return tree;
  const spans = withCalls(reply.trace ?? [], reply.tool_calls);
  const children = groupBy(spans.keys(), (at) => spans[at]!.parent ?? undefined);
  trees.set(reply, (tree = { spans, children }));
  return tree;
}

/** The spans of one kind at any depth under a span, in the order they started. */
export function descendants({ spans, children }: Tree, top: number | undefined, kind: Span["kind"]): number[] {
  const found = new Set(children.get(top));
  for (const at of found) for (const child of children.get(at) ?? []) found.add(child);
  return [...found].filter((at) => spans[at]!.kind === kind).sort((a, b) => a - b);
}

export function elapsedOf({ start, end, elapsed }: Span): number | undefined {
  return elapsed ?? (typeof start === "number" && typeof end === "number" ? end - start : undefined);
}

/** The turns that a reply added to the conversation. */
export const messagesOf = ({ messages, text, tool_calls }: Reply): Message[] =>
  messages ?? [{ role: "assistant", content: text, tool_calls }];

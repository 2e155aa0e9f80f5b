import { toMessages } from "../core/messages.ts";
import type { Case, Check, Message } from "../core/types.ts";
import { cached } from "../lib/collections.ts";
import { hashOf, hashText } from "../lib/hash.ts";
import { sortedJson, type Table, toJson } from "../lib/json.ts";
import type { StoredCase } from "./types.ts";

// When two runs hold the same case.

/** What differs between prompts or orders of a sheet's rows, and what decides no trial's outcome. */
const UNHASHED = new Set(["id", "input", "tags", "checks", "title", "vars", "fail_under", "hash"]);

/** Cases with their hashes. Stored runs pair by these, so the recipe may never change. */
export function storedCases(cases: Case[]): StoredCase[] {
  // Most checks are shared by many cases.
  const known = new Map<Check, string>();
  return cases.map((item) => {
    const { id, input, tags } = item;
    let text = toJson([id, tags, typeof input === "string" ? input : sortedJson(input.map(withoutPaths))]);
    for (const check of item.checks) text += cached(known, check, () => sortedJson(check));
    let rest: Table | undefined;
    for (const key in item)
      if (item[key as keyof Case] !== undefined && !UNHASHED.has(key)) (rest ??= {})[key] = item[key as keyof Case];
    return { ...item, hash: hashText(rest ? `${text}\n${sortedJson(rest)}` : text) };
  });
}

/** What a case asks, as against what must hold of the answer. */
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

function withoutPaths({ content, ...message }: Message): unknown {
  return {
    ...message,
    content: typeof content === "string" ? content : content.map((part) => ({ ...part, path: undefined })),
  };
}

/** One hash for a set of cases, whatever their order. */
export function hashOfCases(cases: StoredCase[]): string {
  return hashOf(cases.map((item) => item.hash).sort());
}

/** What the cases' hashes leave out, and the shards of one run must still agree on. */
export function hashOfGiven(cases: StoredCase[]): string {
  return hashOf(cases.map(({ id, vars, fail_under }) => sortedJson([id, vars, fail_under])).sort());
}

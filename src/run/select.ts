import { hashOf, hashText } from "../base/hash.ts";
import { isTable, type Table, toJson } from "../base/json.ts";
import { SpecError } from "../base/problems.ts";
import { suggest } from "../base/suggest.ts";
import { quote } from "../base/text.ts";
import { toMessages } from "../suite/messages.ts";
import type { Case, Check, Message } from "../suite/types.ts";
import { eachTrial } from "./store.ts";
import type { Run, RunOptions, StoredCase } from "./types.ts";

/** What differs between prompts or orders of a sheet's rows, and what decides no trial's outcome. */
const UNHASHED = new Set(["id", "input", "tags", "checks", "title", "vars", "fail_under", "hash"]);

/** JSON with its keys sorted, as the order they were typed in means nothing. */
function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (!isTable(value)) return toJson(value) ?? "null";
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys
    .sort()
    .map((key) => `${toJson(key)}:${canonical(value[key])}`)
    .join()}}`;
}

/** Cases with their hashes. Stored runs pair by these, so the recipe may never change. */
export function storedCases(cases: Case[]): StoredCase[] {
  // Most checks are shared by many cases.
  const known = new Map<Check, string>();
  return cases.map((item) => {
    const { id, input, tags } = item;
    let text = toJson([id, tags, typeof input === "string" ? input : canonical(input.map(withoutPaths))]);
    for (const check of item.checks) text += known.get(check) ?? known.set(check, canonical(check)).get(check)!;
    let rest: Table | undefined;
    for (const key in item)
      if (item[key as keyof Case] !== undefined && !UNHASHED.has(key)) (rest ??= {})[key] = item[key as keyof Case];
    return { ...item, hash: hashText(rest ? `${text}\n${canonical(rest)}` : text) };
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

/** The test that `--case`, `--tag` and `--exclude-tag` make. One that matches no case at all is a slip, and refused. */
export async function caseFilter(options: RunOptions, all: Case[]): Promise<((item: Case) => boolean) | undefined> {
  const { cases: globs = [], tags = [], excludeTags = [] } = options;
  if (!globs.length && !tags.length && !excludeTags.length) return undefined;
  const { default: picomatch } = await import("picomatch");
  const matchers = globs.map((glob) => {
    const matches = glob ? picomatch(glob, { bash: true, dot: true, nonegate: true }) : () => false;
    return (item: Case) => item.id === glob || matches(item.id);
  });
  const knownTags = new Set(all.flatMap((item) => item.tags));
  const problems = [
    ...globs
      .filter((_, at) => !all.some(matchers[at]!))
      .map(
        (glob) =>
          `--case: no case matches ${quote(glob)}; ${suggest(
            glob,
            all.map((item) => item.id),
          )}`,
      ),
    ...tags
      .filter((tag) => !knownTags.has(tag))
      .map((tag) => `--tag: no case has ${quote(tag)}; ${suggest(tag, knownTags)}`),
  ];
  if (problems.length) throw new SpecError(problems);
  return (item) =>
    (!globs.length || matchers.some((matches) => matches(item))) &&
    (!tags.length || item.tags.some((tag) => tags.includes(tag))) &&
    !item.tags.some((tag) => excludeTags.includes(tag));
}

/** The ids of the cases with a trial that failed, errored or never ran. */
export async function notPassed(run: Run): Promise<Set<string>> {
  const passes = new Map(run.cases.map((item) => [item.id, new Set<number>()]));
  await eachTrial(run, (trial) => void passes.get(trial.case)![trial.passed ? "add" : "delete"](trial.rep));
  return new Set([...passes].filter(([, reps]) => reps.size < run.info.reps).map(([id]) => id));
}

export interface Shard {
  index: number;
  count: number;
}

export function parseShard(shard: string): Shard {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(shard)?.slice(1).map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new SpecError(`--shard: expected I/N with I from 1 to N, such as 1/4, got ${quote(shard)}`);
}

/** A shard's cases. The place of each comes from its id alone, so adding a case moves no other. */
export function shardOf<Item extends Case>(cases: Item[], { index, count }: Shard): Item[] {
  // Cases that depend on one another share a leader, and go where it goes.
  const leaders = new Map<string, string>();
  const leaderOf = (id: string): string => {
    let leader = id;
    while (leaders.has(leader)) leader = leaders.get(leader)!;
    if (leader !== id) leaders.set(id, leader);
    return leader;
  };
  for (const item of cases) {
    for (const needed of item.depends_on ?? []) {
      const [first, second] = [leaderOf(item.id), leaderOf(needed)].sort();
      if (first !== second) leaders.set(second!, first!);
    }
  }
  return cases.filter((item) => Number.parseInt(hashOf(leaderOf(item.id), 8), 16) % count === index - 1);
}

/** One hash for a set of cases, whatever their order. */
export function hashOfCases(cases: StoredCase[]): string {
  return hashOf(cases.map((item) => item.hash).sort());
}

/** What the cases' hashes leave out, and the shards of one run must still agree on. */
export function hashOfGiven(cases: StoredCase[]): string {
  return hashOf(cases.map(({ id, vars, fail_under }) => canonical([id, vars, fail_under])).sort());
}

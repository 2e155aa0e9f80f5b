import type { Case, Suite } from "../../core/types.ts";
import { hashOf } from "../../lib/hash.ts";
import { SpecError } from "../../lib/problems.ts";
import { suggest } from "../../lib/suggest.ts";
import { quote } from "../../lib/text.ts";
import type { RunOptions } from "../options.ts";

/** The test that `--case`, `--tag` and `--exclude-tag` make. One that matches no case at all is a slip, and refused. */
export async function caseFilter(options: RunOptions, suites: Suite[]): Promise<((item: Case) => boolean) | undefined> {
  const { cases: globs = [], tags = [], excludeTags = [] } = options;
  if (!globs.length && !tags.length && !excludeTags.length) return undefined;
  const { default: picomatch } = await import("picomatch");
  const matchers = globs.map((glob) => {
    const matches = glob ? picomatch(glob, { bash: true, dot: true, nonegate: true }) : () => false;
    return (item: Case) => item.id === glob || matches(item.id);
  });
  const all = suites.flatMap((suite) => suite.cases);
  const knownIds = all.map((item) => item.id);
  const knownTags = new Set(all.flatMap((item) => item.tags));
  const problems = [
    ...globs
      .filter((_, at) => !all.some(matchers[at]!))
      .map((glob) => `--case: no case matches ${quote(glob)}; ${suggest(glob, knownIds)}`),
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

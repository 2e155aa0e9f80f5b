import { equal, isTable, type Table } from "../lib/json.ts";
import { clip, quote, some } from "../lib/text.ts";
import type { RunInfo, StoredCase } from "./types.ts";

function changedKeys(what: string, before: Table = {}, now: Table = {}): string[] {
  return Object.keys({ ...before, ...now }).flatMap((key) => {
    const [was, is] = [before[key], now[key]];
    if (equal(was, is)) return [];
    if (isTable(was) && isTable(is)) return changedKeys(`${what} ${key}`, was, is);
    const shown = (value: unknown): string => (value === undefined ? "not set" : clip(quote(value)));
    return /^[\da-f]{16,}$/.test(String(was))
      ? `${what} ${key} changed`
      : `${what} ${key} was ${shown(was)} and is now ${shown(is)}`;
  });
}

/** How two runs differ in what they ask and who answers, in words. Trials of such runs must not be mixed. */
export function differences(before: RunInfo, now: RunInfo): string[] {
  return [
    ...(before.prompt === now.prompt ? [] : ["the prompt changed"]),
    ...(equal(before.tools, now.tools) ? [] : ["the tools changed"]),
    ...(before.model === now.model
      ? changedKeys("the target's", before.target, now.target)
      : [`the target was ${before.model} and is now ${now.model}`]),
    ...changedKeys("the judge", before.judges, now.judges),
    ...changedKeys("the check script", before.scripts, now.scripts),
    ...(before.reps === now.reps ? [] : [`reps was ${before.reps} and is now ${now.reps}`]),
    ...(before.max_steps && now.max_steps && before.max_steps !== now.max_steps
      ? [`run.max_steps was ${before.max_steps} and is now ${now.max_steps}`]
      : []),
  ];
}

export function caseDifferences(before: StoredCase[], now: StoredCase[], stored: <T>(value: T) => T): string[] {
  const earlier = new Map(before.map((item) => [item.id, item]));
  const changes: Record<string, string[]> = { "cases were added": [], "checks changed in": [], "cases changed": [] };
  for (const item of now) {
    const old = earlier.get(item.id);
    earlier.delete(item.id);
    if (!old) changes["cases were added"]!.push(item.id);
    else if (
      old.hash !== item.hash ||
      old.fail_under !== item.fail_under ||
      (item.vars && !equal(old.vars, stored(item.vars)))
    ) {
      changes[equal(old.checks, stored(item.checks)) ? "cases changed" : "checks changed in"]!.push(item.id);
    }
  }
  changes["cases were removed"] = [...earlier.keys()];
  return Object.entries(changes).flatMap(([what, ids]) => (ids.length ? `${what}: ${some(ids)}` : []));
}

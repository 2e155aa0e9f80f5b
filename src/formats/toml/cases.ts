import type { ZodType } from "zod";
import { readChecks } from "../../checks/read.ts";
import { unknownTool } from "../../checks/tool.ts";
import type { Case, Check, Grade, Tool } from "../../core/types.ts";
import { isTable } from "../../lib/json.ts";
import type { Issue, Path } from "../../lib/problems.ts";
import { quote } from "../../lib/text.ts";
import { validate } from "../../lib/validate.ts";
import { caseSchema } from "./schema.ts";

/** What every case of a suite shares. */
export interface Shared {
  /** Reads an expected answer. Absent where the suite has no [grade]. */
  readExpected?(expected: unknown, issues: Issue[], at: Path): Check[];
  grade?: Grade;
  checks: Check[];
  /** Whether all of the suite's own checks could be read. */
  sound: boolean;
  threshold?: number;
  tools?: Tool[];
}

const tests = (check: Check): boolean => check.weight !== 0;

/** A schema costs as much for a key that a case lacks as for one that it has, so it is cut to the keys in use. */
function schemaFor(entries: unknown[]): ZodType {
  if (entries.length < 1000) return caseSchema;
  const used: Record<string, true> = { id: true };
  for (const entry of entries) for (const key in entry as object) used[key] = true;
  // An unknown key is told the nearest of all the known ones.
  return Object.keys(used).every((key) => Object.hasOwn(caseSchema.shape, key))
    ? caseSchema.pick(used as never)
    : caseSchema;
}

/** Each part of a case is read on its own, so that one problem never hides the next. */
export async function readCases(entries: unknown[], shared: Shared, issues: Issue[]): Promise<Case[]> {
  const schema = schemaFor(entries);
  const cases: Case[] = [];
  for (let index = 0; index < entries.length; index++) {
    const entry = entries[index];
    const at = ["cases", index];
    const before = issues.length;
    // The schema's copy becomes the case: on a long suite, copying each again would double the load.
    const item = validate(schema, entry, issues, at) as (Case & { expected?: unknown }) | undefined;
    if (!isTable(entry)) continue;

    // One that has only variables gets its input when they are bound.
    const asks = entry.input !== undefined || entry.vars !== undefined;
    if (!asks) issues.push({ path: [...at, "input"], message: "missing; add it" });
    let checks: Check[] = [];
    if (entry.expected !== undefined) {
      const path = ["cases", index, "expected"];
      if (shared.readExpected) checks = shared.readExpected(entry.expected, issues, path);
      else issues.push({ path, message: "needs a [grade] table that says the answer's type" });
    }
    if (Array.isArray(entry.checks))
      checks = checks.concat(await readChecks(entry.checks, issues, [...at, "checks"], shared));
    if (!item || !asks) continue;

    item.checks = shared.checks.length ? checks.concat(shared.checks) : checks;
    item.tags ??= [];
    item.threshold ??= shared.threshold;
    item.expected = undefined;
    for (let number = 0; item.turns && number < item.turns.length; number++) {
      const turn = item.turns[number]!;
      turn.checks = await readChecks(turn.checks, issues, [...at, "turns", number, "checks"], shared);
    }
    if (item.tool_results && shared.tools) {
      for (const name of Object.keys(item.tool_results))
        issues.push(...unknownTool(name, shared.tools, [...at, "tool_results", name]));
    }
    const checked =
      entry.expected !== undefined || item.checks.some(tests) || item.turns?.some((turn) => turn.checks.some(tests));
    if (!checked && shared.sound && issues.length === before) {
      issues.push({ path: at, message: `${quote(item.id)} has nothing to check; add \`expected\` or \`checks\`` });
    }
    cases.push(item);
  }
  return cases;
}

/** Runs pair and resume by id, so a repeated one is refused, naming both places. */
export function repeatedIds(entries: unknown[], lineOf: (path: Path) => number | undefined): Issue[] {
  const first = new Map<unknown, number>();
  const issues: Issue[] = [];
  entries.forEach((entry, index) => {
    const id = isTable(entry) ? entry.id : undefined;
    const earlier = first.get(id);
    if (earlier === undefined) first.set(id, index);
    if (earlier === undefined || id === undefined) return;
    const place = `cases[${earlier}] on line ${lineOf(["cases", earlier, "id"])}`;
    issues.push({ path: ["cases", index, "id"], message: `${quote(id)} is already the id of ${place}; rename one` });
  });
  return issues;
}

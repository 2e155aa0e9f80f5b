import { isTable } from "../../base/json.ts";
import type { Issue, Path } from "../../base/problems.ts";
import { suggest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { validate } from "../../base/validate.ts";
import { readChecks } from "../../checks/read.ts";
import type { Case, Check, Tool } from "../../suite/types.ts";
import { caseSchema } from "./schema.ts";

/** What every case of a suite shares. */
export interface Shared {
  /** Reads an expected answer. Absent where the suite has no [grade]. */
  readExpected?(expected: unknown, issues: Issue[], at: Path): Check[];
  checks: Check[];
  threshold?: number;
  tools?: Tool[];
}

/** Each part of a case is read on its own, so that one problem never hides the next. */
export async function readCases(entries: unknown[], shared: Shared, issues: Issue[]): Promise<Case[]> {
  const cases: Case[] = [];
  for (const [index, entry] of entries.entries()) {
    const at = ["cases", index];
    const before = issues.length;
    const parsed = validate(caseSchema, entry, issues, at);
    if (!isTable(entry)) continue;

    if (entry.input === undefined && entry.vars === undefined)
      issues.push({ path: [...at, "input"], message: "missing; add it" });
    const checks: Check[] = [];
    if (entry.expected !== undefined) {
      if (shared.readExpected) checks.push(...shared.readExpected(entry.expected, issues, [...at, "expected"]));
      else issues.push({ path: [...at, "expected"], message: "needs a [grade] table that says the answer's type" });
    }
    if (Array.isArray(entry.checks))
      checks.push(...(await readChecks(entry.checks, issues, [...at, "checks"], shared)));
    checks.push(...shared.checks);
    if (!parsed || (parsed.input ?? parsed.vars) === undefined) continue;

    const { expected, ...item } = parsed;
    for (const [number, turn] of item.turns?.entries() ?? []) {
      turn.checks = await readChecks(turn.checks, issues, [...at, "turns", number, "checks"], shared);
    }
    const tools = item.tool_results && shared.tools?.map((tool) => tool.name);
    for (const name of tools ? Object.keys(item.tool_results!).filter((key) => !tools.includes(key)) : []) {
      issues.push({
        path: [...at, "tool_results", name],
        message: `no tool is named ${quote(name)}; ${suggest(name, tools!)}`,
      });
    }
    const tests = (check: Check): boolean => check.weight !== 0;
    const checked = expected !== undefined || checks.some(tests) || item.turns?.some((turn) => turn.checks.some(tests));
    if (!checked && issues.length === before) {
      issues.push({ path: at, message: `${quote(item.id)} has nothing to check; add \`expected\` or \`checks\`` });
    }
    // One that has only variables gets its input when they are bound.
    cases.push({
      ...item,
      input: item.input!,
      tags: item.tags ?? [],
      checks,
      threshold: item.threshold ?? shared.threshold,
    });
  }
  return cases;
}

/** Runs pair and resume by id, so a repeated one is refused, naming both places. */
export function repeatedIds(entries: unknown[], lineOf: (path: Path) => number | undefined): Issue[] {
  const first = new Map<unknown, number>();
  return entries.flatMap((entry, index) => {
    const id = isTable(entry) ? entry.id : undefined;
    const earlier = first.get(id);
    if (earlier === undefined) first.set(id, index);
    if (earlier === undefined || id === undefined) return [];
    const place = `cases[${earlier}] on line ${lineOf(["cases", earlier, "id"])}`;
    return { path: ["cases", index, "id"], message: `${quote(id)} is already the id of ${place}; rename one` };
  });
}

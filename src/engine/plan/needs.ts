import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { needsOf } from "../../checks/read.ts";
import type { Config } from "../../config/schema.ts";
import type { Case, Suite } from "../../core/types.ts";
import type { WorkspaceSpec } from "../../core/workspace.ts";
import { displayPath, kindAt } from "../../lib/files.ts";
import { hashOf } from "../../lib/hash.ts";
import { quote } from "../../lib/text.ts";
import type { RunOptions } from "../options.ts";
import { allChecks } from "./measured.ts";

/** What a run's checks need, gathered before any call is paid for. */
export interface CaseNeeds {
  /** The cases that look at tool calls. */
  callers: Case[];
  judges: Set<string | undefined>;
  /** Judge calls for one repetition of every case. */
  judge_calls: number;
  programs: { name: string; cwd?: string }[];
  modules: string[];
  /** A hash of each file that a check runs, so that a resumed run never mixes two versions of one. */
  scripts?: Record<string, string>;
}

export async function needsOfCases(suite: Suite, cases: Case[]): Promise<CaseNeeds> {
  const checks = cases.flatMap(allChecks);
  const { calls, judges = [], programs = [], files = [], modules = [], scripts: runs } = await needsOf(checks);
  const callers: Case[] = [];
  if (calls) for (const item of cases) if ((await needsOf(allChecks(item))).calls) callers.push(item);
  const workspaces = [...new Set(cases.flatMap((item) => item.workspace ?? suite.workspace ?? []))] as WorkspaceSpec[];
  for (const { programs: more = [], probe, before_all, before_each, after_each, after_all } of workspaces) {
    // A hook may run a file that an earlier hook makes, so only names on PATH are looked for.
    const hooks = [probe, before_all, before_each, after_each, after_all].flatMap((hook) => hook?.command[0] ?? []);
    for (const name of ["git", ...more, ...hooks.filter((each) => !/[\\/{]/.test(each))]) programs.push({ name });
  }
  const distinct = new Map(programs.map((program) => [`${program.cwd}\0${program.name}`, program]));
  const scripts = runs || workspaces.length ? hashesOf(files, dirname(suite.path)) : undefined;
  return {
    callers,
    judges: new Set(judges),
    judge_calls: judges.length,
    programs: [...distinct.values()],
    modules: [...new Set(modules)],
    scripts,
  };
}

function hashesOf(files: string[], dir: string): Record<string, string> {
  const found = [...new Set(files)].filter((file) => kindAt(resolve(dir, file)) === "file");
  return Object.fromEntries(
    found.map((file) => [displayPath(resolve(dir, file), dir), hashOf(readFileSync(resolve(dir, file), "latin1"))]),
  );
}

export async function scriptProblems(
  { programs, modules, scripts }: CaseNeeds,
  dir: string,
  config: Config,
  options: RunOptions,
): Promise<string[]> {
  if (!scripts) return [];
  if (!options.scripts) return ["the suite's checks run scripts; pass `scripts: true` to allow that"];
  const { findProgram } = await import("../../lib/process/index.ts");
  return [
    ...programs
      .filter(({ name, cwd }) => !findProgram(name, resolve(dir, cwd ?? "."), config.env))
      .map(({ name }) => name),
    ...modules.filter((file) => kindAt(resolve(dir, file)) !== "file"),
  ].map((name) => `a check or hook runs ${quote(name)}, which was not found; install it, or correct its path`);
}

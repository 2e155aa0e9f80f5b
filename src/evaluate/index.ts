import { resolve } from "node:path";
import { readText } from "../base/files.ts";
import { SpecError } from "../base/problems.ts";
import { type LoadOptions, loadSuites } from "../formats/load.ts";
import type { DryRun } from "../run/estimate.ts";
import { executePlans } from "../run/index.ts";
import type { Plan } from "../run/plan.ts";
import { preparePlans } from "../run/prepare.ts";
import { createSession, type Session } from "../run/session.ts";
import type { RunOptions, RunResult, Summary } from "../run/types.ts";
import type { Suite } from "../suite/types.ts";

// All that `validia run` does, from paths to one verdict: this is where formats, runs and comparisons meet.

export interface EvaluateOptions extends RunOptions, Omit<LoadOptions, "prompt"> {
  /** Files to use in place of each suite's own prompt, a run each. */
  prompts?: string[];
}

export interface Evaluation {
  /** The worst of the runs'. */
  verdict: Summary["verdict"];
  runs: RunResult[];
}

async function plansFor(paths: string[], options: EvaluateOptions, session: Session): Promise<Plan[]> {
  const at = (path: string): string => resolve(options.cwd ?? ".", path);
  if (!paths.length) throw new SpecError("name a suite, or a folder of them");
  const prompts = [...new Set(options.prompts?.map(at))].map((path) => ({ path, text: readText(path) }));
  const suites: Suite[] = [];
  for (const prompt of prompts.length ? prompts : [undefined]) {
    const loaded = await loadSuites(paths.map(at), { ...options, prompt });
    if (!suites.length) for (const message of loaded.skipped) session.emit({ type: "note", message });
    for (const suite of loaded.suites) suites.push(suite);
  }
  return preparePlans(suites, options, session);
}

export function worst(verdicts: Summary["verdict"][]): Summary["verdict"] {
  return verdicts.includes("error") ? "error" : verdicts.includes("fail") ? "fail" : "pass";
}

/** Runs every suite that the paths name or hold, on every model, target and prompt given. It prints nothing. */
export async function evaluate(paths: string[], options: EvaluateOptions = {}): Promise<Evaluation> {
  const session = createSession(options);
  const runs = await executePlans(await plansFor(paths, options, session), session);
  return { verdict: worst(runs.map((run) => run.summary.verdict)), runs };
}

/** What `evaluate` would do. It executes nothing and opens no connection. */
export async function dryRun(paths: string[], options: EvaluateOptions = {}): Promise<DryRun[]> {
  const { describePlan } = await import("../run/estimate.ts");
  return Promise.all((await plansFor(paths, options, createSession(options))).map(describePlan));
}

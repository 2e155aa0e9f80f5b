import { resolve } from "node:path";
import type { Comparison } from "../analysis/compare.ts";
import { worst } from "../analysis/worst.ts";
import type { Suite } from "../core/types.ts";
import { executePlans } from "../engine/index.ts";
import type { RunOptions } from "../engine/options.ts";
import type { DryRun } from "../engine/plan/estimate.ts";
import type { Plan } from "../engine/plan/plan.ts";
import { preparePlans } from "../engine/plan/prepare.ts";
import { createSession, type Session } from "../engine/session.ts";
import { type LoadOptions, loadSuites } from "../formats/load.ts";
import { readText } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import type { Matrix } from "../report/matrix.ts";
import type { Run, RunResult, Summary } from "../store/types.ts";

// All that `validia run` does, from paths to one verdict: this is where formats, runs and comparisons meet.

export interface EvaluateOptions extends RunOptions, Omit<LoadOptions, "prompt" | "answered"> {
  /** Files to use in place of each suite's own prompt, a run each. */
  prompts?: string[];
  /** What to compare with: a run folder, `last`, or `git:REVISION` for that revision's prompt and model settings. */
  baseline?: string;
  /** With a baseline: fail on an observed drop of more points than this, whatever the verdict. */
  maxDrop?: number;
}

export interface Evaluation {
  /** The worst of the runs' own, and of their comparisons with a baseline. */
  verdict: Summary["verdict"];
  runs: RunResult[];
  /** With a baseline: each run against it, in order. A suite that a git revision lacks has no entry. */
  comparisons?: Comparison[];
  /** For each suite that ran on several models or prompts. */
  matrices?: Matrix[];
}

interface Plans {
  plans: Plan[];
  /** What each of the plans is held against; nothing, for a suite that is newer than a git baseline. */
  baselines?: (Run | Plan | undefined)[];
  /** The plans, then the baselines that have yet to be run. */
  all: Plan[];
}

async function plansFor(paths: string[], options: EvaluateOptions, session: Session): Promise<Plans> {
  const at = (path: string): string => resolve(options.cwd ?? ".", path);
  if (!paths.length) throw new SpecError("name a suite, or a folder of them");
  const prompts = [...new Set(options.prompts?.map(at))].map((path) => ({ path, text: readText(path) }));
  const suites: Suite[] = [];
  for (const prompt of prompts.length ? prompts : [undefined]) {
    const loaded = await loadSuites(paths, { ...options, prompt, answered: options.resume !== undefined });
    if (!suites.length) for (const message of loaded.notes) session.emit({ type: "note", message });
    for (const suite of loaded.suites) suites.push(suite);
  }
  const plans = await preparePlans(suites, options, session);
  // A resumed run brings its own baseline.
  if (options.baseline === undefined && !plans.some((plan) => plan.info.baseline)) {
    if (options.maxDrop !== undefined) throw new SpecError("--max-drop goes with --baseline");
    return { plans, all: plans };
  }
  const baselines = await (await import("./baseline/index.ts")).baselinesFor(plans, options, session);
  const unmade = baselines.filter((baseline) => baseline !== undefined && "suite" in baseline);
  return { plans, baselines, all: [...plans, ...new Set(unmade)] };
}

/** Runs every suite that the paths name or hold, on every model, target and prompt given. It prints nothing. */
export async function evaluate(paths: string[], options: EvaluateOptions = {}): Promise<Evaluation> {
  const session = createSession(options);
  const { plans, baselines, all } = await plansFor(paths, options, session);
  const results = await executePlans(all, session);
  const runs = results.slice(0, plans.length);
  const evaluation: Evaluation = { verdict: worst(runs.map((run) => run.summary.verdict)), runs };
  const suites = [...new Set(plans.map((plan) => plan.suite.path))];
  if (session.signal.aborted || (!baselines && suites.length === plans.length)) return evaluation;

  const { compareRuns, compareWithFirst } = await import("../analysis/compare.ts");
  const groups = suites
    .map((path) => runs.filter((_, at) => plans[at]!.suite.path === path))
    .filter((group) => group.length > 1);
  for (const group of groups)
    (evaluation.matrices ??= []).push({ runs: group, against: await compareWithFirst(group, { listed: 0 }) });
  const comparisons = baselines?.filter(Boolean).length;
  for (const [at, baseline] of baselines?.entries() ?? []) {
    if (!baseline) continue;
    const base = "folder" in baseline ? baseline : results[all.indexOf(baseline)]!;
    const comparison = await compareRuns(base, runs[at]!, {
      max_drop: plans[at]!.info.baseline!.max_drop,
      comparisons,
    });
    (evaluation.comparisons ??= []).push(comparison);
    evaluation.verdict = worst([evaluation.verdict, comparison.outcome]);
  }
  return evaluation;
}

/** What `evaluate` would do. It executes nothing and opens no connection. */
export async function dryRun(paths: string[], options: EvaluateOptions = {}): Promise<DryRun[]> {
  const { describePlan } = await import("../engine/plan/estimate.ts");
  return Promise.all((await plansFor(paths, options, createSession(options))).all.map(describePlan));
}

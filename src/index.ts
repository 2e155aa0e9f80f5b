// The library's whole surface. Nothing here prints, asks or exits.

import "./compat/index.ts";
import type { ImportOptions, ImportResult } from "./compat/promptfoo/import.ts";

export { SpecError } from "./lib/problems.ts";
export { version } from "./lib/version.ts";

// Suites
export { addCase } from "./author/add.ts";
export { createSuite } from "./author/create.ts";
export { describeSuite, type SuiteDescription } from "./author/describe.ts";
export { initProject } from "./author/init.ts";
export { demoFiles, starterFiles } from "./author/starters.ts";
export { locateSuite } from "./author/paths.ts";
export { type CaseSpec, parseCaseSpec, parseSuiteSpec, type SuiteSpec } from "./author/specs.ts";
export { type LoadOptions, loadSuite, loadSuites } from "./formats/load.ts";
export type { Reply, Trace } from "./core/reply.ts";
export type { AnswerType, Case, Check, Grade, Message, Suite, Tool } from "./core/types.ts";

// Prompts
export {
  closingOptions,
  promptQuestions,
  type Question,
  renderPrompt,
  reviewAnswer,
  reviewAnswers,
} from "./author/prompt/build.ts";
export {
  defaultTemplate,
  loadTemplate,
  projectTemplate,
  type Template,
  templateText,
} from "./author/prompt/template.ts";

// Lint
export { lintFiles, type LintOptions } from "./lint/files.ts";
export { toSarif } from "./lint/formats.ts";
export { coreReleases, loadRules } from "./lint/load.ts";
export { findRule, type RuleOptions, type RulePack, selectRules } from "./lint/pack.ts";
export { type Proof, verifyProject, verifyRules } from "./lint/prove.ts";
export type { FileFinding, LintReport } from "./lint/report.ts";
export type { Finding } from "./lint/rule.ts";
export { lintText } from "./lint/text.ts";
export { disableRule, extendRule, fallBack, newRule, replaceRule } from "./lint/write.ts";

// Settings
export { describeConfig, describePlaces } from "./config/describe.ts";
export { type ConfigOptions, loadConfig, type LoadedConfig } from "./config/load.ts";
export type { Settings } from "./config/schema.ts";
export { listKeys } from "./targets/model/keys.ts";

// Grading and running
export type { CheckResult, Verdict } from "./checks/types.ts";
export { dryRun, evaluate, type EvaluateOptions, type Evaluation } from "./app/evaluate.ts";
export { regrade, type RegradeOptions } from "./app/regrade.ts";
export { type CheckOptions, checkReply, findCase, parseReply } from "./app/check.ts";
export type { DryRun } from "./engine/plan/estimate.ts";
export { runSuite } from "./engine/index.ts";
export type { RunEvent, RunOptions } from "./engine/options.ts";
export type { Run, RunResult, Summary, Trial } from "./store/types.ts";

// Stored runs
export { readLabels } from "./formats/labels.ts";
export { compareRuns, type CompareOptions, type Comparison } from "./analysis/compare.ts";
export { type Report, writeReports } from "./report/index.ts";
export { reportOn } from "./app/report.ts";
export { calibrate, type Calibration } from "./app/calibrate.ts";
export { type MergeOptions, mergeRuns } from "./app/merge.ts";
export { eachTrial, findRun, openRun } from "./store/read.ts";
export { summarizeRun } from "./analysis/summary.ts";
export { wilson } from "./analysis/stats/interval.ts";

export type { ImportOptions, ImportResult };

/** Turns a promptfoo config into a suite. Its YAML and template libraries load only when it is called. */
export async function importPromptfoo(path: string, options?: ImportOptions): Promise<ImportResult> {
  return (await import("./compat/promptfoo/import.ts")).importPromptfoo(path, options);
}

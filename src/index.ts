// The library's whole surface. Nothing here prints, asks or exits.

import type { ImportOptions, ImportResult } from "./formats/promptfoo/import.ts";

export { SpecError } from "./base/problems.ts";
export { version } from "./base/version.ts";

// Suites
export { addCase } from "./author/add.ts";
export { createSuite } from "./author/create.ts";
export { describeSuite, type SuiteDescription } from "./author/describe.ts";
export { initProject } from "./author/init.ts";
export { demoFiles, starterFiles } from "./author/starters.ts";
export { locateSuite } from "./author/paths.ts";
export { type CaseSpec, parseCaseSpec, parseSuiteSpec, type SuiteSpec } from "./author/specs.ts";
export { type LoadOptions, loadSuite, loadSuites } from "./formats/load.ts";
export type { Reply, Trace } from "./suite/reply.ts";
export type { AnswerType, Case, Check, Grade, Message, Suite, Tool } from "./suite/types.ts";

// Prompts
export {
  closingOptions,
  promptQuestions,
  type Question,
  renderPrompt,
  reviewAnswer,
  reviewAnswers,
} from "./prompt/build.ts";
export { defaultTemplate, loadTemplate, projectTemplate, type Template, templateText } from "./prompt/template.ts";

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
export { describeConfig, describePlaces } from "./settings/describe.ts";
export { type ConfigOptions, loadConfig, type LoadedConfig } from "./settings/load.ts";
export type { Settings } from "./settings/schema.ts";
export { listKeys } from "./targets/model/keys.ts";

// Grading and running
export type { CheckResult, Verdict } from "./checks/types.ts";
export { dryRun, evaluate, type EvaluateOptions, type Evaluation } from "./evaluate/index.ts";
export { regrade, type RegradeOptions } from "./evaluate/regrade.ts";
export { type CheckOptions, checkReply, findCase, parseReply } from "./run/check.ts";
export type { DryRun } from "./run/plan/estimate.ts";
export { runSuite } from "./run/index.ts";
export type { RunEvent, RunOptions } from "./run/options.ts";
export type { Run, RunResult, Summary, Trial } from "./store/types.ts";

// Stored runs
export { readLabels } from "./formats/labels.ts";
export { compareRuns, type CompareOptions, type Comparison } from "./report/compare.ts";
export { type Report, writeReports } from "./report/index.ts";
export { reportOn } from "./report/stored.ts";
export { calibrate, type Calibration } from "./run/calibrate.ts";
export { type MergeOptions, mergeRuns } from "./store/merge.ts";
export { eachTrial, findRun, openRun } from "./store/read.ts";
export { summarizeRun } from "./store/summary.ts";
export { wilson } from "./stats/interval.ts";

export type { ImportOptions, ImportResult };

/** Turns a promptfoo config into a suite. Its YAML and template libraries load only when it is called. */
export async function importPromptfoo(path: string, options?: ImportOptions): Promise<ImportResult> {
  return (await import("./formats/promptfoo/import.ts")).importPromptfoo(path, options);
}

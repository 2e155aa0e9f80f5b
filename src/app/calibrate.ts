import { dirname } from "node:path";
import { type Agreement, agreementOf, type Confusion } from "../analysis/stats/agreement.ts";
import { gradeReply } from "../checks/grade.ts";
import type { Verdict } from "../checks/types.ts";
import type { Labelled } from "../core/labelled.ts";
import type { Suite } from "../core/types.ts";
import { createAccount, judgeSpend } from "../engine/calls/account.ts";
import { asCallError, createCaller } from "../engine/calls/caller.ts";
import { inLanes } from "../engine/in-lanes.ts";
import { configFor, listOf, type RunOptions } from "../engine/options.ts";
import { answerers, cast, judgeRole, type Stage } from "../engine/plan/cast.ts";
import { needsOfCases, scriptProblems } from "../engine/plan/needs.ts";
import { runSettings } from "../engine/plan/plan.ts";
import { createSession } from "../engine/session.ts";
import { judgeFor } from "../engine/trial/judge.ts";
import { lineOf } from "../engine/trial/line.ts";
import { displayPath } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import { redactedJson, redactor, secretsIn } from "../lib/redact.ts";
import type { JudgeSpend } from "../store/types.ts";
import type { Target } from "../targets/types.ts";

/** A labelled reply, with what the judge made of it. */
export interface Judged {
  /** Its place in the labels file, such as `labels.csv:12`. */
  where: string;
  case: string;
  reply: string;
  label: boolean;
  /** Null where the judge gave no verdict. */
  judged: boolean | null;
  /** The judge's reasoning, or why it gave none. */
  reason: string;
}

/** How far a suite's judge agrees with the labels. The figures leave out the replies in `errors`. */
export interface Calibration extends Agreement {
  suite: string;
  judges: string[];
  replies: number;
  counts: Confusion;
  disagreements: Judged[];
  /** Replies without a verdict. With any, the figures are not to be trusted, and the command exits 3. */
  errors: Judged[];
  spend: JudgeSpend;
}

/**
 * Has the suite's judge grade replies that the user has labelled. It asks no target, and writes nothing.
 *
 * @example
 * const { kappa } = await calibrate(suite, await readLabels("labels.csv", suite), { judge: "claude-sonnet-5-5" });
 */
export async function calibrate(suite: Suite, rows: Labelled[], options: RunOptions = {}): Promise<Calibration> {
  const session = createSession(options);
  const config = await configFor(dirname(suite.path), options);
  const judges = await judgesFor({ suite, config, session }, rows, options);
  const everyone = [...new Set(judges.values())];
  const settings = runSettings(suite, config);
  const caller = createCaller(session, settings);
  const bench = { judges, caller, retries: settings.retries };
  const account = createAccount();
  const { signal } = session;

  async function grade({ item, reply }: Labelled): Promise<Verdict> {
    const trial = { case: item, rep: 1, signal };
    const judge = judgeFor(bench, trial, account);
    const context = { dir: dirname(suite.path), env: config.env, scripts: options.scripts, signal, judge };
    try {
      return await gradeReply({ ...trial, reply: { text: reply, tool_calls: [] } }, context);
    } catch (error) {
      const fault = asCallError(error);
      if (fault.remedy === "stop") caller.halt(fault.message);
      return { passed: null, score: null, reason: caller.reason ?? fault.message, checks: [], error: fault.kind };
    }
  }

  const results: Judged[] = [];
  async function judgeRow(row: Labelled, at: number): Promise<void> {
    const { item, reply, pass } = row;
    const verdict = await grade(row);
    const reason = verdict.reason || verdict.checks.map((check) => check.reason).join(" ");
    results[at] = { where: row.where(), case: item.id, reply, label: pass, judged: verdict.passed, reason };
    session.emit({ type: "trial", folder: "", trial: lineOf({ item, rep: 1 }, verdict) });
  }

  const release = session.hold(everyone);
  session.emit({ type: "start", folder: "", planned: rows.length, done: 0 });
  const width = Math.max(...everyone.map((judge) => caller.limiter(judge).max));
  await inLanes(rows, width, judgeRow).finally(release).finally(caller.end);

  const counts = { true_pass: 0, false_fail: 0, false_pass: 0, true_fail: 0 };
  for (const { label, judged } of results)
    if (judged !== null) counts[`${label === judged}_${judged ? "pass" : "fail"}`]++;
  const calibration: Calibration = {
    suite: displayPath(suite.path),
    judges: everyone.map((judge) => judge.name),
    replies: rows.length,
    counts,
    ...agreementOf(counts),
    disagreements: results.filter(({ label, judged }) => judged === !label),
    errors: results.filter(({ judged }) => judged === null),
    spend: judgeSpend(account),
  };
  const redact = redactor([...everyone.flatMap((judge) => judge.secrets), ...secretsIn(config.env)]);
  return redactedJson(calibration, redact).value;
}

/** The judges that a run would use, all ready to be called. */
async function judgesFor(
  stage: Stage,
  rows: Labelled[],
  options: RunOptions,
): Promise<Map<string | undefined, Target>> {
  const { suite, config } = stage;
  const needs = await needsOfCases(suite, [...new Set(rows.map((row) => row.item))]);
  const judges = new Map<string | undefined, Target>();
  for (const name of needs.judges) {
    // Who answers matters only where nobody is named to judge, so the suite's own target need not be set up.
    const unnamed = (name ?? suite.judge ?? config.settings.judge.model) === undefined;
    const answerer = unnamed ? answerers(stage, listOf(options.model), [])[0] : undefined;
    judges.set(name, await cast(stage, judgeRole(stage, name, answerer)));
  }
  const problems = [...judges.values()].flatMap((judge) => judge.problems);
  problems.push(...(await scriptProblems(needs, dirname(suite.path), config, options)));
  if (problems.length) throw new SpecError([...new Set(problems)]);
  return judges;
}

import type { Check } from "../core/types.ts";
import { messageOf } from "../lib/problems.ts";
import { combine, type Combined, reaches, rounded } from "./combine.ts";
import { kindOf } from "./registry.ts";
import { type CheckKind, type CheckResult, type Finding, type GradeContext, NoVerdict, type Subject } from "./types.ts";

/** Why some checks did not hold, or gave no verdict, together. */
export function reasonOf(checks: Check[], results: CheckResult[], whole: Combined, threshold?: number): string {
  const reasons = results.flatMap(({ name, passed, reason, decisive }, at) => {
    const check = checks[at]!;
    if (passed || (passed === false && (whole.open || (check.weight === 0 && !decisive)))) return [];
    const unnamed = check.name || passed === null || kindOf(check).cited;
    return unnamed && !reason.startsWith(`${name} scored `) ? `${name}: ${reason}` : reason;
  });
  if (threshold !== undefined && !whole.open && !whole.decisive)
    reasons.unshift(`scored ${rounded(whole.score)}, under ${threshold}`);
  return reasons.join("; ");
}

/** Each check's result. They run in order, as scripts may share a workspace; only judges are not waited for. */
export async function runChecks(checks: Check[], subject: Subject, context: GradeContext): Promise<CheckResult[]> {
  const results: (CheckResult | Promise<CheckResult>)[] = [];
  let judging = false;
  for (const check of checks) {
    const kind = kindOf(check);
    const result = runCheck(kind, check, subject, context);
    if (!(result instanceof Promise)) results.push(result);
    else if (!kind.needs?.(check).judges) results.push(await result);
    else {
      judging = true;
      result.catch(() => {});
      results.push(result);
    }
  }
  return judging ? Promise.all(results) : (results as CheckResult[]);
}

function runCheck(
  kind: CheckKind<any>,
  check: Check,
  subject: Subject,
  context: GradeContext,
): CheckResult | Promise<CheckResult> {
  const name = check.name ?? (check.negate ? `not ${kind.describe(check)}` : kind.describe(check));
  try {
    const needs = kind.needs?.(check);
    if (needs?.judges && !context.judge) throw new NoVerdict("needs a judge", { skipped: true });
    if (needs?.scripts && !context.scripts) throw new NoVerdict("needs scripts to be allowed", { skipped: true });
    const finding = kind.run(check, subject, context);
    if (!(finding instanceof Promise)) return resultOf(name, finding, check, kind);
    return finding.then(
      (found) => resultOf(name, found, check, kind),
      (error) => faultOf(name, error, check, context),
    );
  } catch (error) {
    return faultOf(name, error, check, context);
  }
}

/** A finding, under the options that every check takes. */
function resultOf(name: string, finding: Finding, check: Check, kind: CheckKind<any>): CheckResult {
  if (finding.left_out) return { name, passed: true, score: 1, reason: finding.reason ?? "", left_out: true };
  let { score, passed = score === 1, reason = "", decisive } = finding;
  if (check.negate && finding.absent) [score, passed] = [0, false];
  else if (check.negate) {
    [score, passed, decisive] = [1 - score, !passed, false];
    if (kind.cited) reason = passed || reason ? reason : "it holds, and must not";
    else reason = passed ? "" : `must not hold: ${kind.describe(check)}`;
  }
  if (check.min_score !== undefined) {
    passed = !decisive && reaches(score, check.min_score);
    if (!passed && !decisive) reason = `scored ${rounded(score)}, under ${check.min_score}${reason && `: ${reason}`}`;
  }
  const result: CheckResult = {
    name,
    passed,
    score,
    reason: passed ? reason : reason || `${name} scored ${rounded(score)}`,
  };
  if (finding.parts) result.parts = finding.parts;
  if (passed) return result;
  if (finding.actual !== undefined) result.actual = finding.actual;
  if (finding.absent) result.absent = true;
  if (check.required || (decisive && check.weight !== 0)) result.decisive = true;
  return result;
}

function faultOf(name: string, error: unknown, check: Check, context: GradeContext): CheckResult {
  const { remedy, kind } = Object(error);
  if (remedy === "stop" || context.signal?.aborted) throw error;
  const result = { name, passed: null, score: null, reason: messageOf(error) };
  if (!(error instanceof NoVerdict)) return { ...result, error: remedy && typeof kind === "string" ? kind : "check" };
  const { failed, ...about } = error.about;
  return { ...result, ...about, ...(failed && !check.negate && { failed, decisive: check.required }) };
}

/** As `combine`, for a check that is made of others: where one of them has no verdict, neither has it. */
export function combineParts(checks: Check[], parts: CheckResult[], threshold?: number, bounded = true): Combined {
  const whole = combine(checks, parts, threshold);
  if (!whole.open) return whole;
  const { error, skipped } = whole.open;
  const failed = whole.decisive || (bounded && whole.failed);
  throw new NoVerdict(reasonOf(checks, parts, whole), { error, skipped, parts, failed });
}

import { withTables } from "../checks/read.ts";
import { refuseUnloaded } from "../core/loaded.ts";
import type { Suite } from "../core/types.ts";
import { displayPath } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import type { RunResult } from "../store/types.ts";
import { createRun, lockRun } from "../store/write.ts";
import { execute, inBatch } from "./execute.ts";
import { inLanes } from "./in-lanes.ts";
import type { RunOptions } from "./options.ts";
import { everyoneIn, type Plan } from "./plan/plan.ts";
import { preparePlans } from "./plan/prepare.ts";
import { createSession, type Session } from "./session.ts";

/** Enough to keep every limiter full, without opening a file and a worker for each of a thousand suites. */
const RUNS_AT_ONCE = 16;

/** All that stands in the way of these plans. */
export function problemsOf(plans: Plan[]): string[] {
  const problems = plans.flatMap((plan) => {
    if (plan.regrades || plan.cases.every((item) => plan.targets.has(item.target))) return plan.problems;
    return `${displayPath(plan.suite.path)}: no model is set; add -m PROVIDER:MODEL, or set \`model\` in validia.toml`;
  });
  return [...new Set(problems)];
}

/** Runs plans side by side, sharing the session's limiters. Every folder is made, or claimed, before the first call. */
export async function executePlans(plans: Plan[], session: Session): Promise<RunResult[]> {
  const problems = problemsOf(plans);
  if (problems.length) throw new SpecError(problems);
  const unlocks: (() => void)[] = [];
  try {
    const queue = plans.map((plan) => {
      const { output, info, cases, resumes } = plan;
      const run = resumes ? { ...resumes, info } : createRun(output, info, cases, plan.redact);
      unlocks.push(lockRun(run.folder));
      return { plan, run, release: session.hold(everyoneIn(plan)) };
    });
    const results: RunResult[] = [];
    // A batch may take a day, so none waits for another to end.
    await inLanes(queue, RUNS_AT_ONCE + plans.filter(inBatch).length, async ({ plan, run, release }, at) => {
      results[at] = await execute(plan, run, session).finally(release);
    });
    return results;
  } finally {
    for (const unlock of unlocks) unlock();
  }
}

/**
 * Runs a loaded suite on one target, and returns its run folder and totals. It prints nothing.
 *
 * @example
 * const { summary } = await runSuite(suite, { model: "claude-sonnet-5-5", reps: 3, signal, onEvent });
 */
export async function runSuite(suite: Suite, options: RunOptions = {}): Promise<RunResult> {
  refuseUnloaded(suite);
  const session = createSession(options);
  const plans = await preparePlans([{ ...suite, cases: suite.cases.map(withTables) }], options, session);
  if (plans.length > 1)
    throw new SpecError("runSuite makes one run, and this suite has several targets; name one, or use evaluate");
  return (await executePlans(plans, session))[0]!;
}

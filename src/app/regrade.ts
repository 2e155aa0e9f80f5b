import { dirname, resolve } from "node:path";
import { summarizeRun } from "../analysis/summary.ts";
import type { Case } from "../core/types.ts";
import { executePlans } from "../engine/index.ts";
import { configFor } from "../engine/options.ts";
import type { RunOptions } from "../engine/options.ts";
import { formerRole } from "../engine/plan/cast.ts";
import { needsOfCases } from "../engine/plan/needs.ts";
import { makePlan } from "../engine/plan/plan.ts";
import { createSession } from "../engine/session.ts";
import { loadSuite } from "../formats/load.ts";
import { displayPath, kindAt } from "../lib/files.ts";
import { equal } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { asStored } from "../lib/redact.ts";
import { some } from "../lib/text.ts";
import { askedOf, storedCases } from "../store/hashes.ts";
import { findRun } from "../store/read.ts";
import type { RunResult } from "../store/types.ts";

export interface RegradeOptions extends RunOptions {
  /** The suite whose checks to use; by default the one that the run was made from. */
  suite?: string;
}

/** Grades a run's stored replies by today's checks, into a new run. Judges are called; the target never is. */
export async function regrade(argument: string, options: RegradeOptions = {}): Promise<RunResult> {
  const session = createSession(options);
  const named = options.suite && resolve(options.cwd ?? ".", options.suite);
  const { cwd, settings } = await configFor(named && dirname(named), options);
  const source = await findRun(argument, { output: resolve(cwd, settings.run.output), suite: named, cwd });
  const from = displayPath(source.folder, cwd);
  if (source.info.stop_early && (await summarizeRun(source)).settled) {
    throw new SpecError(
      `${from} stopped early, at a point that its old checks chose; its replies are no fair sample for new ones`,
    );
  }
  const path = named ?? resolve(cwd, source.info.suite);
  if (!kindAt(path)) throw new SpecError(`${displayPath(path)}: no such file; name the run's suite with --suite`);
  const suite = await loadSuite(path, { answered: true });
  const config = await configFor(dirname(path), options);
  if (config.settings.judge.model === undefined && !source.info.self_judged) {
    // The run's judge came from a flag. For the model under test to take over would move the rate unasked.
    const { judges } = await needsOfCases(suite, suite.cases);
    const former = Object.keys(source.info.judges ?? {});
    const unnamed = former.length > 1 ? former.filter((name) => !judges.has(name)) : former;
    if (unnamed.length === 1) suite.judge ??= unnamed[0];
  }
  const stage = { suite, config, session };

  const earlier = new Map(source.cases.map((item) => [item.id, item]));
  const shared = storedCases(suite.cases.filter((item) => earlier.has(item.id)));
  const plan = await makePlan(stage, formerRole(stage, source.info), shared, options, source);
  // A reply answers the input that it was given, so a case whose input has changed cannot be graded by it.
  const asked = (item: Case): unknown => asStored(askedOf(item), plan.redact);
  plan.cases = shared.filter((item) => equal(asked(item), asked(earlier.get(item.id)!)));
  if (!plan.cases.length)
    throw new SpecError(`${from} holds no reply to any case of ${displayPath(path)} as it is today`);
  const kept = new Set(plan.cases.map((item) => item.id));
  const left = suite.cases.filter(
    (item) => !kept.has(item.id) && (earlier.has(item.id) || !(source.info.filtered || source.info.shard)),
  );
  if (left.length)
    session.emit({
      type: "note",
      message: `left out, as new or asking something else since that run: ${some(left.map((item) => item.id))}`,
    });

  const { model, target, prompt, prompt_file, tools, reps, bars } = source.info;
  const filtered = kept.size < suite.cases.length || undefined;
  Object.assign(plan.info, {
    model,
    target,
    prompt,
    prompt_file,
    tools,
    reps,
    filtered,
    cases: kept.size,
    from: [from],
  });
  plan.info.bars.fail_under ??= bars.fail_under;
  return (await executePlans([plan], session))[0]!;
}

import { dirname, resolve } from "node:path";
import { summarizeRun } from "../analysis/summary.ts";
import { askedOf } from "../core/asked.ts";
import { configFor, type RunOptions } from "../engine/options.ts";
import { carriedBars, makePlan, type Plan, type Variant, withInfo } from "../engine/plan/plan.ts";
import { formerRef, type SuiteContext } from "../engine/plan/resolve.ts";
import { surveyCases } from "../engine/plan/survey.ts";
import { createSession } from "../engine/session.ts";
import { loadSuite } from "../formats/load.ts";
import { displayPath, kindAt } from "../lib/files.ts";
import { equal } from "../lib/json.ts";
import { filterList } from "../lib/list.ts";
import { SpecError } from "../lib/problems.ts";
import { asStored } from "../lib/redact.ts";
import { findRun } from "../store/find.ts";
import { openRun, replyOf } from "../store/read.ts";
import { indexTrials } from "../store/trials.ts";
import type { Run, RunResult } from "../store/types.ts";
import { CallError } from "../targets/types.ts";
import { sharedCases } from "./baseline/stored.ts";
import { refuseUnused } from "./options.ts";
import { baselineFolder } from "./report.ts";
import { type Evaluation, type Gated, runGated } from "./verdict.ts";

export interface RegradeOptions extends RunOptions {
  /** The suite whose checks to use; by default the one that the run was made from. */
  suite?: string;
}

/** Grades a run's stored replies by today's checks, into a new run. Judges are called; the target never is. */
export async function regrade(argument: string, options: RegradeOptions = {}): Promise<RunResult> {
  const { runs, verdict } = await regradeAndCompare(argument, options);
  return { ...runs[0]!, summary: { ...runs[0]!.summary, verdict } };
}

/** As `regrade`, with the comparison that a run with a baseline gets. */
export async function regradeAndCompare(argument: string, options: RegradeOptions): Promise<Evaluation> {
  refuseUnused(options, "regrade");
  const session = createSession(options);
  const named = options.suite && resolve(options.cwd ?? ".", options.suite);
  const { cwd, settings } = await configFor(named && dirname(named), options);
  const source = await findRun(argument, { output: resolve(cwd, settings.run.output), suite: named, cwd });
  if (source.info.stop_early && (await summarizeRun(source)).settled) {
    throw new SpecError(
      `${displayPath(source.folder, cwd)} stopped early, at a point that its old checks chose; its replies are no fair sample for new ones`,
    );
  }
  const path = named ?? resolve(cwd, source.info.suite);
  if (!kindAt(path)) throw new SpecError(`${displayPath(path)}: no such file; name the run's suite with --suite`);
  const suite = await loadSuite(path, {
    ...source.info.read_with,
    cwd,
    answered: true,
    scripts: options.scripts,
    env: options.env,
  });
  const config = await configFor(dirname(path), options);
  if (config.settings.judge.model === undefined && !source.info.self_judged) {
    // The run's judge came from a flag. For the model under test to take over would move the rate unasked.
    const { judges } = surveyCases(suite, suite.cases);
    const former = Object.keys(source.info.judges ?? {});
    const unnamed = former.length > 1 ? former.filter((name) => !judges.has(name)) : former;
    if (unnamed.length === 1) suite.judge ??= unnamed[0];
  }
  const context = { suite, config, session };
  return runGated([await withItsBaseline(await planRegrading(context, source), source)]);
}

/**
 * A plan whose replies are a run's. A case that has none, being new or asking something else, is an error and is not
 * left out; unless the plan is for a `baseline`, which has only the cases that it can answer.
 */
async function planRegrading(context: SuiteContext, source: Run, baseline?: Pick<Plan, "judges">): Promise<Plan> {
  const { suite, config } = context;
  const { info } = source;
  const from = displayPath(source.folder, config.cwd);
  const trials = await indexTrials(source);
  const partial =
    info.filtered || info.shard || (Array.isArray(suite.target) && suite.cases.some((item) => item.only_targets));
  const wanted = partial ? filterList(suite.cases, ({ id }) => trials.places.get(id) !== undefined) : suite.cases;

  const none = (message: string): CallError => new CallError("missing", "error", message);
  const replies: Variant["replies"] = (item, rep) => {
    if (trials.places.get(item.id) === undefined)
      return none("the case is newer than the run, which has no reply to it");
    if (!asksTheSame(item)) return none("the case asks something else than in the run, so its reply is stale");
    const entry = trials.entryAt(trials.slotOf(item.id, rep)!);
    const trial = entry && trials.read(entry);
    // With its key taken out, a reply might pass the very check that is there to catch the leak.
    return (
      (trial && !trial.redacted && replyOf(trial, info)) ||
      none("the run holds no reply to grade, or only one that had a key taken out")
    );
  };
  const variant = { target: formerRef(context, info), replies, judges: baseline?.judges };
  const whole = await makePlan(context, { ...variant, cases: wanted });
  function asksTheSame(item: (typeof wanted)[number]): boolean {
    const place = trials.places.get(item.id);
    const asked = (one: typeof item): unknown => asStored(askedOf(one), whole.redact);
    return place !== undefined && equal(asked(item), asked(source.cases[place]!));
  }
  if (!wanted.some(asksTheSame))
    throw new SpecError(`${from} holds no reply to any case of ${displayPath(suite.path)} as it is today`);

  const cases = baseline ? filterList(wanted, asksTheSame) : wanted;
  const { model, target, prompt, prompt_file, tools, reps, loaded, read_with } = info;
  const bars = baseline ? { bars: {} } : carriedBars(whole, info);
  const filtered = ((info.filtered || info.shard) && cases.length < suite.cases.length) || undefined;
  const kept = { model, target, prompt, prompt_file, tools, reps, loaded, read_with };
  return withInfo(
    { ...whole, cases },
    { ...kept, ...bars, filtered, cases: cases.length, from: [from], as_baseline: baseline && true },
  );
}

/** A run that was gated on a baseline still is. Where the checks have changed, the baseline is regraded by them too. */
async function withItsBaseline(plan: Plan, source: Run): Promise<Gated> {
  const { baseline } = source.info;
  if (!baseline) return { plan };
  const folder = baselineFolder(source, plan.session.history, plan.config.cwd);
  if (!folder)
    throw new SpecError(
      `${displayPath(source.folder)} was held against ${baseline.against}, which is gone; restore it`,
    );
  const base = sharedCases(await openRun(folder), plan);
  const sameGrading =
    base.shared === base.known &&
    equal(
      [base.info.judges, base.info.scripts],
      asStored([plan.info.judges, plan.info.scripts], plan.redact).map((part) => part ?? undefined),
    );
  return {
    plan: withInfo(plan, { baseline: { against: displayPath(folder, plan.config.cwd), max_drop: baseline.max_drop } }),
    baseline: sameGrading ? base : await planRegrading(plan, base, plan),
  };
}

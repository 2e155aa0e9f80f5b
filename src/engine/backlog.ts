import { shuffled } from "../analysis/stats/random.ts";
import type { Tally } from "../analysis/summary.ts";
import type { Place } from "../lib/stream.ts";
import { eachTrial, replyOf, trialReader } from "../store/read.ts";
import type { Trial } from "../store/types.ts";
import type { Plan } from "./plan/plan.ts";
import { lineOf } from "./trial/line.ts";
import type { Job } from "./trial/trial.ts";

/** How the reason of a trial begins that was skipped for another's error. */
const BLOCKED = "not run, as it depends on";

/** The trials that a run has yet to make. */
export interface Backlog {
  /** How many it has made already, and the bytes of trials.jsonl that hold them. */
  done: number;
  size: number;
  jobs: Generator<Job>;
  /** Whether a trial that errored in an earlier command is still to be tried again. */
  retrying(): boolean;
  ended(trial: Trial): void;
}

const keyOf = (id: string, rep: number): string => `${rep} ${id}`;

export const usesWorkspaces = ({ suite, cases, regrades }: Plan): boolean =>
  !regrades && (!!suite.workspace || cases.some((item) => item.workspace));

/** Reads what a resumed run holds into its totals, and lists the rest. */
export async function backlogOf(plan: Plan, totals: Tally): Promise<Backlog> {
  const { info, cases, resumes, regrades } = plan;
  const source = regrades ?? resumes;
  // Replies that were paid for and only need grading are found again by their place in the file. Not so where
  // checks may look into a workspace, which has not outlived the earlier attempt.
  const reusable = !usesWorkspaces(plan);
  const replies = new Map<string, Place>();
  const errored = new Set<string>();
  const read = (trial: Trial, place: Place): void => {
    // With its key taken out, a reply might pass the very check that is there to catch the leak.
    const whole = trial.response && !trial.redacted;
    if (reusable && whole && (regrades || trial.error)) replies.set(keyOf(trial.case, trial.rep), place);
    if (!resumes) return;
    totals.add(trial);
    if (trial.error || errored.size) errored[trial.error ? "add" : "delete"](keyOf(trial.case, trial.rep));
  };
  const size = source ? await eachTrial(source, read) : 0;
  const trialAt = source && trialReader(source);

  function isDone(id: string, rep: number): boolean {
    const mark = totals.marks(id)[rep - 1];
    return !!mark && mark.passed !== null && !mark.reason.startsWith(BLOCKED);
  }
  function* jobs(): Generator<Job> {
    for (const item of info.stop_early ? shuffled(cases, info.stop_early.seed) : cases) {
      for (let rep = 1; rep <= info.reps; rep++) {
        if (resumes && isDone(item.id, rep)) continue;
        const place = replies.size && replies.get(keyOf(item.id, rep));
        yield { item, rep, stored: place ? replyOf(trialAt!(place)) : undefined };
      }
    }
  }

  let done = 0;
  for (const { id } of resumes ? cases : []) for (let rep = 1; rep <= info.reps; rep++) if (isDone(id, rep)) done++;
  return {
    done,
    size: resumes ? size : 0,
    jobs: jobs(),
    retrying: () => errored.size > 0,
    ended: (trial) => void (errored.size && errored.delete(keyOf(trial.case, trial.rep))),
  };
}

/** The line of a trial that is not run, because a case that it depends on errored. */
export function blockedLine(job: Job, totals: Tally): Trial | undefined {
  const { depends_on = [], on_dependency_error = "error" } = job.item;
  const errored = depends_on.find((id) => totals.marks(id).some((mark) => mark?.passed === null));
  if (!errored || on_dependency_error === "run") return undefined;
  const fails = on_dependency_error === "fail";
  return lineOf(job, {
    passed: fails ? false : null,
    score: fails ? 0 : null,
    reason: `${BLOCKED} ${errored}, which errored`,
    checks: [],
    error: "dependency",
  });
}

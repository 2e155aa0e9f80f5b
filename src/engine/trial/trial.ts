import { dirname } from "node:path";
import { gradeReply } from "../../checks/grade.ts";
import type { GradeContext, Verdict } from "../../checks/types.ts";
import type { Reply } from "../../core/reply.ts";
import type { Case, Message } from "../../core/types.ts";
import type { Trial } from "../../store/types.ts";
import { CallError, type Request } from "../../targets/types.ts";
import { type Account, createAccount } from "../calls/account.ts";
import { asCallError, type Caller, Halted } from "../calls/caller.ts";
import { configOf } from "../plan/cast.ts";
import type { Plan } from "../plan/plan.ts";
import { requestFor, toolLoop, traced } from "./answer.ts";
import { judgeFor } from "./judge.ts";
import { lineOf } from "./line.ts";

export interface Job {
  item: Case;
  rep: number;
  /** A reply from an earlier line, to grade without asking again. */
  stored?: Reply;
  /** What a batch brought for it, and what that cost. */
  batched?: { result: Reply | CallError; account: Account };
}

/** A folder for an agent to work in, lent for one trial. */
export interface Workspace {
  path: string;
  /** What has changed in it since the trial began, as a diff. */
  changes(): Promise<string>;
}

export interface Workspaces {
  /** Lends the case's workspace, if it has one, with its hooks around the work. A failed hook throws a CallError. */
  use<T>(item: Case, work: (workspace?: Workspace) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export interface Scene {
  plan: Plan;
  caller: Caller;
  signal: AbortSignal;
  grading: GradeContext;
  workspaces?: Workspaces;
}

/** What every trial's checks may use. A judge is added for each trial, which keeps its own account. */
export function gradingOf(plan: Plan, signal: AbortSignal): GradeContext {
  return { dir: dirname(plan.suite.path), env: configOf(plan).env, signal, scripts: true };
}

/** Asks and grades once. It gives no line where the run stopped before anything was spent on it. */
export async function runTrial(
  job: Job,
  { plan, caller, signal, grading, workspaces }: Scene,
): Promise<Trial | undefined> {
  const { item, rep, stored } = job;
  // A batch speaks for the suite's target, not for a case's own.
  const batched = item.target ? undefined : job.batched;
  const { suite, settings } = plan;
  const account = batched?.account ?? createAccount();
  const judging = plan.judges.size ? createAccount() : undefined;
  const request = requestFor(suite, item, rep, signal);
  const judge = judging && judgeFor({ judges: plan.judges, caller, retries: settings.retries }, request, judging);
  const context = judge ? { ...grading, judge } : grading;
  let reply: Reply | undefined;

  async function answer(asked: Request, workspace?: Workspace): Promise<Reply> {
    const target = plan.targets.get(item.target);
    if (!target)
      throw new CallError("missing", "error", "the run holds no reply to grade, or only one that had a key taken out");
    if (batched?.result instanceof CallError) throw batched.result;
    const call = (step: Request): Promise<Reply> => caller.call(target, step, account);
    if (target.provider && item.tool_results) return toolLoop(asked, settings.max_steps, call);
    const given = batched?.result ?? (await call(workspace ? { ...asked, workspace: workspace.path } : asked));
    if (workspace) given.file_changes = await workspace.changes();
    return target.provider ? traced(given) : given;
  }

  async function play(workspace?: Workspace): Promise<Verdict> {
    if (!item.turns) {
      reply = stored ?? (await answer(request, workspace));
      return gradeReply({ case: item, rep, reply, elapsed: reply.elapsed, workspace: workspace?.path }, context);
    }
    const talk = {
      opening: request.messages,
      answer: async (messages: Message[], at: number) =>
        stored?.turns?.[at] ?? answer({ ...request, messages }, workspace),
      keep: (sofar: Reply) => void (reply = sofar),
    };
    return (await import("../../checks/conversation.ts")).converse(
      { case: item, rep, workspace: workspace?.path },
      talk,
      context,
    );
  }

  let verdict: Verdict;
  try {
    verdict = await (workspaces ? workspaces.use(item, play) : play());
  } catch (error) {
    const fault = signal.aborted ? new Halted("interrupted") : asCallError(error);
    // Where cases have targets of their own, the end of one is not the end of the others.
    const fatal = fault.remedy === "stop" && (plan.targets.size <= 1 || !!reply || fault instanceof Halted);
    if (fatal && !(fault instanceof Halted)) caller.halt(fault.message);
    const spent = fault instanceof Halted ? account.answers || judging?.answers : account.calls || judging?.calls;
    if (fatal && !spent && !batched) return undefined;
    verdict = { passed: null, score: null, reason: fault.message, checks: [], error: fault.kind };
  }
  return lineOf(job, verdict, reply, account, judging);
}

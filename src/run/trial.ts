import { dirname } from "node:path";
import { isTable, toJson } from "../base/json.ts";
import { gradeReply } from "../checks/grade.ts";
import type { GradeContext, Verdict } from "../checks/types.ts";
import type { Reply, ToolCall } from "../suite/reply.ts";
import type { Case, Message } from "../suite/types.ts";
import { CallError, type Request } from "../targets/types.ts";
import { requestFor, toolLoop, traced } from "./answer.ts";
import { type Account, asCallError, type Caller, createAccount, Halted } from "./caller.ts";
import { configOf } from "./cast.ts";
import { judgeFor } from "./judge.ts";
import type { Plan } from "./plan.ts";
import type { Trial } from "./types.ts";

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
  use<T>(item: Case, rep: number, work: (workspace?: Workspace) => Promise<T>): Promise<T>;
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
    return (await import("./conversation.ts")).converse({ case: item, rep, workspace: workspace?.path }, talk, context);
  }

  let verdict: Verdict;
  try {
    verdict = await (workspaces ? workspaces.use(item, rep, play) : play());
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

/** A trial as trials.jsonl holds it. The first fourteen fields are those of the Python validia, in its order. */
export function lineOf(
  { item, rep, stored }: Job,
  verdict: Verdict,
  reply?: Reply,
  account = createAccount(),
  judging?: Account,
): Trial {
  const replayed = account.replayed > 0 && !account.calls;
  const wait = Math.round(account.wait + (judging?.wait ?? 0));
  return {
    case: item.id,
    rep,
    tags: item.tags,
    passed: verdict.passed,
    reason: verdict.reason,
    reply: reply?.text ?? "",
    tool_calls: reply?.tool_calls.map(showCall) ?? [],
    error: verdict.passed === null ? (verdict.error ?? "check") : null,
    input_tokens: account.usage.input_tokens,
    output_tokens: account.usage.output_tokens,
    cache_read_tokens: account.usage.cache_read_tokens,
    latency_ms: account.replayed ? 0 : Math.round((reply?.elapsed ?? 0) * 10) / 10,
    attempts: account.calls,
    served_model: reply?.served_model ?? null,
    stop_reason: reply?.stop_reason ?? null,
    outcome: verdict.passed === null ? "error" : verdict.passed ? "pass" : "fail",
    score: verdict.score,
    flaw: verdict.flaw,
    cost: account.cost,
    judge: judging?.calls
      ? {
          calls: judging.calls,
          input_tokens: judging.usage.input_tokens,
          output_tokens: judging.usage.output_tokens,
          cost: judging.cost,
        }
      : undefined,
    reused: replayed ? "cache" : stored && !account.calls ? "stored" : undefined,
    wait_ms: wait || undefined,
    checks: verdict.checks,
    response: reply && responseOf(reply),
    trace: reply?.trace && withoutEcho(reply.trace, reply.text),
  };
}

/** A reply without its text and spans, or the turns as received, which matter only while the conversation lasts. */
function responseOf({ text: _text, trace: _trace, turn: _turn, ...rest }: Reply): NonNullable<Trial["response"]> {
  rest.elapsed &&= Math.round(rest.elapsed * 10) / 10;
  rest.messages &&= rest.messages.map((message) => ({ ...message, turn: undefined }));
  rest.turns &&= rest.turns.map((reply) => ({ ...responseOf(reply), text: reply.text, trace: reply.trace }));
  return rest;
}

/** The last model call's output is the reply's text, which the line holds already. */
function withoutEcho(trace: NonNullable<Reply["trace"]>, text: string): Reply["trace"] {
  const last = trace.findLast((span) => span.kind === "llm");
  return last?.output === text ? trace.map((span) => (span === last ? { ...span, output: undefined } : span)) : trace;
}

/** `find({"a": 1, "b": "x"})` */
function showCall({ name, args = {} }: ToolCall): string {
  const show = (value: unknown): string => {
    if (Array.isArray(value)) return `[${value.map(show).join(", ")}]`;
    if (!isTable(value)) return toJson(value);
    return `{${Object.keys(value)
      .sort()
      .map((key) => `${toJson(key)}: ${show(value[key])}`)
      .join(", ")}}`;
  };
  return `${name}(${show(args)})`;
}

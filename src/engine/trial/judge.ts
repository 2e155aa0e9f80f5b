import type { GradeContext } from "../../checks/types.ts";
import type { Reply } from "../../core/reply.ts";
import { messageOf } from "../../lib/problems.ts";
import { CallError, type Request, type Target } from "../../targets/types.ts";
import type { Account } from "../calls/account.ts";
import type { Caller } from "../calls/caller.ts";

export interface Bench {
  /** By the name that a check gives; undefined is the default. */
  judges: Map<string | undefined, Target>;
  caller: Caller;
  retries: number;
}

/** The `judge` of one trial's checks. A verdict that cannot be read is asked for again, and is never cached. */
export function judgeFor(
  { judges, caller, retries }: Bench,
  trial: Pick<Request, "case" | "rep" | "signal">,
  account: Account,
): GradeContext["judge"] {
  // An agent that judges is asked the question alone, not with the arguments meant for the agent under test.
  const item = { id: trial.case.id, input: trial.case.input, tags: [], checks: [] };
  return async ({ system, messages, schema, judge, read }) => {
    const request = { system, messages, schema, case: item, rep: trial.rep, signal: trial.signal };
    let verdict: unknown;
    const accept = (reply: Reply): void => {
      if (reply.flaw)
        throw new Error(`the judge's reply was ${reply.flaw}${reply.flaw_detail ? `: ${reply.flaw_detail}` : ""}`);
      verdict = read(reply);
    };
    for (let attempt = 0; ; attempt++) {
      try {
        await caller.call(judges.get(judge)!, request, account, accept);
        return verdict;
      } catch (error) {
        if (error instanceof CallError) throw error;
        if (attempt >= retries) throw new CallError("judge", "error", messageOf(error));
      }
    }
  };
}

import type { GradeContext } from "../../checks/types.ts";
import type { Reply } from "../../core/reply.ts";
import { messageOf } from "../../lib/problems.ts";
import { CallError, type Request } from "../../targets/types.ts";
import type { Account } from "../calls/account.ts";
import type { TrialContext } from "./types.ts";

/** The `judge` of one trial's checks. A verdict that cannot be read is asked for again. */
export function judgeFor({ plan, caller }: TrialContext, trial: Request, account: Account): GradeContext["judge"] {
  // An agent that judges is asked the question alone, not with the arguments meant for the agent under test.
  const item = { id: trial.case.id, input: trial.case.input, tags: [], checks: [] };
  return async ({ system, messages, schema, judge, read }) => {
    const request = { system, messages, schema, case: item, rep: trial.rep, signal: trial.signal };
    function accept(reply: Reply): unknown {
      if (!reply.flaw) return read(reply);
      throw new Error(`the judge's reply was ${reply.flaw}${reply.flaw_detail ? `: ${reply.flaw_detail}` : ""}`);
    }
    for (let attempts = 0; ;) {
      const before = account.answers;
      const reply = await caller.call(plan.judges.get(judge)!, request, account, { accept, keep: true, reuse: true });
      try {
        return accept(reply);
      } catch (error) {
        // A reply that an earlier command kept is no attempt of this one.
        if (account.answers > before && attempts++ >= plan.settings.retries)
          throw new CallError("judge", "error", messageOf(error));
      }
    }
  };
}

import { redactedJson } from "../base/redact.ts";
import { executePlans } from "../run/index.ts";
import type { Plan } from "../run/plan.ts";
import type { Session } from "../run/session.ts";
import type { RunResult } from "../run/types.ts";

/** Runs plans, and gives each run as its folder holds it: with no key, even where the prompt or a case has one. */
export async function executeStored(plans: Plan[], session: Session): Promise<RunResult[]> {
  // Titles are only ever shown, and the summary repeats them.
  for (const { cases, redact } of plans) for (const item of cases) item.title &&= redact(item.title);
  return (await executePlans(plans, session)).map((run, at) => {
    const { redact } = plans[at]!;
    const cases = run.cases.map((item) => redactedJson(item, redact, { id: item.id, tags: item.tags }).value);
    return { ...run, info: redactedJson(run.info, redact).value, cases };
  });
}

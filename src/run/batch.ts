import { join } from "node:path";
import { kindAt, readText, writeAtomic } from "../base/files.ts";
import { parseJson, toJson } from "../base/json.ts";
import { CallError, type Journal } from "../targets/types.ts";
import { requestFor } from "./answer.ts";
import { asCallError, charge, createAccount } from "./caller.ts";
import type { Session } from "./session.ts";
import type { Job, Scene } from "./trial.ts";

/** Sends the jobs that need an answer in one go, and hands each on for grading as its result arrives. */
export async function* batched(
  jobs: Iterable<Job>,
  { plan, caller, signal }: Scene,
  session: Session,
  folder: string,
): AsyncGenerator<Job> {
  const target = plan.targets.get(undefined)!;
  const waiting: Job[] = [];
  for (const job of jobs) {
    if (job.stored) yield job;
    else waiting.push(job);
  }
  const { max_calls = Infinity } = plan.settings;
  const sent = waiting.slice(0, Math.max(0, max_calls - session.spent.calls));
  session.spent.calls += sent.length;

  const path = join(folder, "batch.json");
  const journal: Journal = {
    read: () => (kindAt(path) ? parseJson(readText(path)) : undefined),
    write: (state) => writeAtomic(path, toJson(state ?? null, 2)),
    say: (message) => session.emit({ type: "note", message: plan.redact(message) }),
  };
  try {
    if (sent.length) await session.open(target);
    const requests = sent.map(({ item, rep }) => requestFor(plan.suite, item, rep, signal));
    for await (const { index, result } of sent.length ? target.batch!(requests, journal) : []) {
      const account = { ...createAccount(), calls: 1 };
      if (!(result instanceof CallError)) {
        result.cost ??= result.usage && (await target.price?.(result.usage, { batch: true }));
        charge(account, result.usage, result.cost);
      }
      yield { ...sent[index]!, batched: { result, account } };
    }
    if (sent.length < waiting.length) caller.close(`the limit of ${max_calls} calls was reached`);
  } catch (error) {
    // A broken batch ends the run, resumably. It is never sent again one case at a time.
    if (!signal.aborted) caller.close(asCallError(error).message);
  }
}

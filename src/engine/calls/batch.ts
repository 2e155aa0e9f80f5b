import { join } from "node:path";
import { kindAt, readText } from "../../lib/files.ts";
import { parseJson } from "../../lib/json.ts";
import { writeJson } from "../../store/write.ts";
import { CallError, type Journal, type Request } from "../../targets/types.ts";
import type { Session } from "../session.ts";
import { requestFor } from "../trial/answer.ts";
import type { Job, Scene } from "../trial/trial.ts";
import { charge, createAccount } from "./account.ts";
import type { Cache } from "./cache.ts";
import { asCallError } from "./caller.ts";

/** Sends the jobs that need an answer in one go, and hands each on for grading as its result arrives. */
export async function* batched(
  jobs: Iterable<Job>,
  { plan, caller, signal }: Scene,
  session: Session,
  folder: string,
  cache?: Cache,
): AsyncGenerator<Job> {
  const target = plan.targets.get(undefined)!;
  const requestOf = ({ item, rep }: Job): Request => requestFor(plan.suite, item, rep, signal);
  const waiting: Job[] = [];
  for (const job of jobs) {
    if (job.stored || cache?.entry(target, requestOf(job))?.read()) yield job;
    else waiting.push(job);
  }
  if (caller.closed.aborted) return;
  const { max_calls = Infinity } = plan.settings;
  const sent = waiting.slice(0, Math.max(0, max_calls - session.spent.calls));
  session.spent.calls += sent.length;

  const path = join(folder, "batch.json");
  const journal: Journal = {
    read: () => (kindAt(path) ? parseJson(readText(path)) : undefined),
    write: (state) => writeJson(folder, "batch.json", state ?? null),
    say: (message, more) => session.emit({ type: "note", message: plan.redact(message), ...more }),
  };
  try {
    if (sent.length) await session.open(target);
    const requests = sent.map(requestOf);
    for await (const { index, result } of sent.length ? target.batch!(requests, journal) : []) {
      const account = { ...createAccount(), calls: 1 };
      const listed = result.usage && (await target.price?.(result.usage, { batch: true }));
      if (!(result instanceof CallError)) {
        charge(account, result.usage, (result.cost ??= listed));
        cache?.entry(target, requests[index]!)?.write(result);
      } else if (result.usage) charge(account, result.usage, listed);
      yield { ...sent[index]!, batched: { result, account } };
    }
    if (sent.length < waiting.length) caller.close(`the limit of ${max_calls} calls was reached`);
  } catch (error) {
    // A broken batch ends the run, resumably. It is never sent again one case at a time.
    if (!signal.aborted) caller.close(asCallError(error).message);
    else if (plan.info.batch && kindAt(path))
      journal.say("what was submitted goes on at the provider, and is billed; collect it with --resume");
  }
}

import { needsOf } from "../checks/read.ts";
import { messageOf } from "../lib/problems.ts";
import type { Demand } from "./calls/allowance.ts";
import { allChecks } from "./plan/measured.ts";
import type { Plan } from "./plan/plan.ts";
import type { Job, Scene } from "./trial/trial.ts";

/** What this machine is trusted with, where no target or judge has a limiter to say. */
const PLAIN_LANES = 4;

export interface Work {
  jobs: Iterator<Job> | AsyncIterator<Job>;
  /** At least as many as there are jobs. */
  most: number;
  /** Whether to take another job. */
  open(): boolean;
  perform(job: Job): Promise<void>;
}

async function demandOf({ item, stored, batched }: Job, { targets, judges, settings }: Plan): Promise<Demand> {
  const { judges: asked = [] } = await needsOf(allChecks(item));
  const demand: Demand = asked.filter((name) => judges.has(name)).map((name) => [judges.get(name)!, 1]);
  const target = targets.get(item.target);
  const turns = (item.turns?.length ?? 1) - (stored || batched ? (stored?.turns?.length ?? 1) : 0);
  if (target) demand.push([target, turns * (target.provider && item.tool_results ? settings.max_steps : 1)]);
  return demand;
}

/** Works through jobs, as many at once as the limiters could ever allow. A job waits for those that it depends on. */
export async function runLanes({ jobs, most, open, perform }: Work, scene: Scene): Promise<void> {
  const { plan, caller } = scene;
  const { settings, targets, judges } = plan;
  const needed = new Map(plan.cases.flatMap((item) => item.depends_on ?? []).map((id) => [id, [] as Promise<void>[]]));

  async function admitted(job: Job): Promise<void> {
    await caller.admit!(await demandOf(job, plan), async () => (open() ? perform(job) : undefined));
  }
  const start = caller.admit ? admitted : perform;

  async function lane(): Promise<void> {
    while (open()) {
      const next = jobs.next();
      const { value: job }: { value?: Job } = next instanceof Promise ? await next : next;
      if (!job) return;
      const before = job.item.depends_on?.flatMap((id) => needed.get(id)!);
      const work = before ? Promise.all(before).then(() => start(job)) : start(job);
      needed.get(job.item.id)?.push(work);
      await work;
    }
  }

  // Each lane holds a workspace for its whole trial, so a judge's capacity must not multiply them.
  const users = [...targets.values(), ...(scene.workspaces ? [] : judges.values())];
  const plain = settings.concurrency === "auto" ? PLAIN_LANES : settings.concurrency;
  const length = Math.min(most, Math.max(0, ...users.map((target) => caller.limiter(target).max)) || plain);
  await Promise.all(Array.from({ length }, () => lane().catch((error) => caller.halt(messageOf(error)))));
}

import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { MAX_REPLY_BYTES } from "./files.ts";
import { isTable, toJson, tryJson } from "./json.ts";
import { endTree } from "./process-tree.ts";
import { after, failureOf, FLOODED, INTERRUPTED, type Launch, onAbort, startProcess, timedOut } from "./process.ts";

// Long-lived processes that each run one job at a time, so that a hang, crash or flood has exactly one owner.
// We write a line with a list of jobs. A worker first writes {ready} or {error}; then {value, ms} or {error} for each
// job in turn, or {skip} to hand back the rest of a list that has proved slow. An empty list tells it to leave.

export type Answer =
  /** `elapsed` is the milliseconds spent in the job itself. */
  | { value: unknown; elapsed: number; fault?: undefined }
  /** `fault` is in words that follow a name. `fatal`: the code cannot be loaded, so every job would fail alike. */
  | { fault: string; fatal?: boolean; timed_out?: boolean };

export interface Pool {
  /** Never rejects. The timeout counts from when the job starts. */
  call(job: unknown, options: { timeout_ms: number; signal?: AbortSignal }): Promise<Answer>;
  /** Optional: idle workers never keep us alive, and end when we do. */
  close(): Promise<void>;
}

interface Job {
  line: string;
  timeout_ms: number;
  settle(answer: Answer): void;
  settled?: boolean;
}

interface Worker {
  child?: ChildProcess;
  ended: Promise<unknown>;
  /** The first is running. */
  jobs: Job[];
  ready?: boolean;
  /** Its last job was brief, so it is sent many at once and need not wait for us between them. */
  quick?: boolean;
  stopped?: Answer;
  stop(why: Answer): void;
  send(jobs: Job[]): void;
}

const LOAD_MS = 120_000;
/** Jobs quicker than this gain less from more processes than starting them costs. */
const SLOW_MS = 5;

/** `channel` is the pair of descriptors on which a worker reads jobs and writes answers. */
export function createPool(launch: Launch, channel: [jobs: number, answers: number]): Pool {
  const workers = new Set<Worker>();
  let queue: Job[] = [];
  let startup: number | undefined;
  let unloadable: Answer | undefined;
  let growth: NodeJS.Timeout | undefined;
  let answered = 0;
  /** Code that holds a port or a lock cannot load twice. */
  let full = false;

  function dispatch(): void {
    for (const worker of workers) {
      if (queue.length && worker.ready && !worker.stopped && !worker.jobs.length)
        worker.send(queue.splice(0, worker.quick ? 64 : 1));
    }
    if (!queue.length) return;
    if (!workers.size) start();
    if (growth || full || startup === undefined) return;
    // More workers start only once jobs have waited for as long as a start takes.
    const [before, patience] = [answered, Math.min(Math.max(startup, 20), 1000)];
    growth = setTimeout(() => {
      growth = undefined;
      if (answered - before < (patience * workers.size) / SLOW_MS && [...workers].every((worker) => worker.ready))
        for (let more = Math.min(queue.length, workers.size * 7); more > 0; more--) start();
      dispatch();
    }, patience).unref();
  }

  function start(): void {
    const born = performance.now();
    const { child, ended } = startProcess(
      launch,
      channel[0] ? ["ignore", "pipe", "pipe", "pipe", "pipe"] : ["pipe", "pipe", "pipe"],
    );
    const pipes = (child?.stdio ?? []) as (Socket | null)[];
    let [printed, lastWords, partial] = [0, "", ""];
    let timer = after(LOAD_MS, () => worker.stop({ fault: timedOut(LOAD_MS) }));
    // While there is work, this timer is what keeps us alive.
    function watch(): void {
      clearTimeout(timer);
      printed = 0;
      const ms = worker.jobs[0]?.timeout_ms;
      if (ms !== undefined) timer = after(ms, () => worker.stop({ fault: timedOut(ms), timed_out: true }));
    }
    const worker: Worker = {
      child,
      jobs: [],
      stop(why) {
        if (!worker.stopped && child) endTree(child);
        worker.stopped ??= why;
        child?.ref();
      },
      send(jobs) {
        worker.jobs = jobs;
        lastWords = "";
        pipes[channel[0]]!.write(`[${jobs.map((job) => job.line).join(",")}]\n`);
        watch();
      },
      ended: ended.then(({ code, fault }) => {
        clearTimeout(timer);
        workers.delete(worker);
        const why = worker.stopped?.fault ?? fault ?? `exited with code ${code} before it answered`;
        const cause = failureOf({ code, fault: why, stderr: lastWords })!;
        if (worker.ready) worker.jobs.shift()?.settle({ ...worker.stopped, fault: cause });
        else if (startup === undefined && why !== INTERRUPTED) {
          unloadable = { fault: `could not be loaded: ${cause}`, fatal: true };
          for (const job of queue.splice(0)) job.settle(unloadable);
        } else if (!workers.size) queue.shift()?.settle({ fault: `could not be loaded again: ${cause}` });
        else full = true;
        queue.unshift(...worker.jobs.filter((job) => !job.settled));
        dispatch();
      }),
    };
    workers.add(worker);

    function receive(line: string): void {
      const message = tryJson(line);
      // Whatever an interpreter prints as it starts comes before the channel is ours.
      if (worker.stopped || (!worker.ready && !isTable(message))) return;
      if (!isTable(message)) return worker.stop({ fault: "wrote into the channel that carries its answers" });
      if (message.ready) {
        worker.ready = true;
        startup ??= performance.now() - born;
      } else if (!worker.ready) {
        lastWords = "";
        worker.stop({ fault: String(message.error) });
      } else if (message.skip) queue.unshift(...worker.jobs.splice(0).filter((job) => !job.settled));
      else {
        answered++;
        const { error, value, ms } = message as { error?: string; value: unknown; ms: number };
        worker.quick = ms < 2;
        worker.jobs.shift()?.settle(error === undefined ? { value, elapsed: ms } : { fault: error });
      }
    }
    for (const [descriptor, pipe] of pipes.entries()) {
      pipe?.unref?.();
      if (descriptor === channel[0]) pipe?.resume?.();
      else
        pipe?.setEncoding("utf8").on("data", (chunk: string) => {
          if (descriptor !== channel[1]) {
            lastWords = (lastWords + chunk).slice(-4000);
            if ((printed += chunk.length) > MAX_REPLY_BYTES) worker.stop({ fault: FLOODED });
            return;
          }
          const lines = chunk.split("\n");
          lines[0] = partial + lines[0];
          if (lines[0].length > MAX_REPLY_BYTES) return worker.stop({ fault: FLOODED });
          partial = lines.pop()!;
          if (!lines.length) return;
          for (const line of lines) receive(line);
          if (worker.ready) watch();
          dispatch();
        });
    }
    child?.unref();
  }

  return {
    call(job, { timeout_ms, signal }) {
      if (unloadable || signal?.aborted) return Promise.resolve(unloadable ?? { fault: INTERRUPTED });
      return new Promise((resolve) => {
        const entry: Job = {
          line: toJson(job),
          timeout_ms,
          settle(answer) {
            entry.settled = true;
            forget();
            resolve(answer);
          },
        };
        const forget = onAbort(signal, () => {
          queue = queue.filter((other) => other !== entry);
          for (const worker of workers)
            if (worker.jobs[0] === entry || (!worker.ready && !queue.length)) worker.stop({ fault: INTERRUPTED });
          entry.settle({ fault: INTERRUPTED });
        });
        queue.push(entry);
        dispatch();
      });
    },
    async close() {
      for (const job of queue.splice(0)) job.settle({ fault: INTERRUPTED });
      const closing = [...workers].map(async (worker) => {
        // An idle worker gets a moment to flush what its code has written.
        const idle = worker.ready && !worker.jobs.length;
        const timer = setTimeout(() => worker.stop({ fault: INTERRUPTED }), idle ? 1000 : 0);
        for (const job of worker.jobs) job.settle({ fault: INTERRUPTED });
        if (idle) worker.send([]);
        worker.ready &&= !idle;
        await worker.ended;
        clearTimeout(timer);
      });
      await Promise.all(closing);
    },
  };
}

import type { Socket } from "node:net";
import { MAX_REPLY_BYTES } from "../files.ts";
import { isTable, tryJson } from "../json.ts";
import { after, failureOf, FLOODED, type Launch, startProcess, timedOut } from "./index.ts";
import { endTree } from "./tree.ts";

// A long-lived process that runs one job at a time, so that a hang, crash or flood has exactly one owner.
// We write a line with a list of jobs. A worker first writes {ready} or {error}; then {value, ms} or {error} for each
// job in turn, or {skip} to hand back the rest of a list that has proved slow. An empty list tells it to leave.

export type Answer =
  /** `elapsed` is the milliseconds spent in the job itself. */
  | { value: unknown; elapsed: number; fault?: undefined }
  /** `fault` is in words that follow a name. `fatal`: the code cannot be loaded, so every job would fail alike. */
  | { fault: string; fatal?: boolean; timed_out?: boolean };

export interface Job {
  line: string;
  timeout_ms: number;
  settle(answer: Answer): void;
  settled?: boolean;
}

/** The descriptors on which a worker reads jobs and writes answers. */
export type Channel = [jobs: number, answers: number];

export interface Worker {
  /** The first is running. */
  jobs: Job[];
  ready?: boolean;
  /** Its last job was brief, so it is sent many at once and need not wait for us between them. */
  quick?: boolean;
  stopped?: Answer;
  stop(why: Answer): void;
  send(jobs: Job[]): void;
  /** Why it ended, with its last words. */
  ended: Promise<string>;
}

const LOAD_MS = 120_000;

/** `heard` is called whenever the worker has said something, with any jobs that it handed back. */
export function startWorker(launch: Launch, [jobsAt, answersAt]: Channel, heard: (skipped: Job[]) => void): Worker {
  const stdio = jobsAt ? (["ignore", "pipe", "pipe", "pipe", "pipe"] as const) : (["pipe", "pipe", "pipe"] as const);
  const { child, ended } = startProcess(launch, [...stdio]);
  const pipes = (child?.stdio ?? []) as (Socket | null)[];
  let printed = 0;
  let lastWords = "";
  let partial = "";
  // While there is work, this timer is what keeps us alive.
  let timer = after(LOAD_MS, () => worker.stop({ fault: timedOut(LOAD_MS) }));

  function watchJob(): void {
    clearTimeout(timer);
    printed = 0;
    const ms = worker.jobs[0]?.timeout_ms;
    if (ms !== undefined) timer = after(ms, () => worker.stop({ fault: timedOut(ms), timed_out: true }));
  }

  function receive(line: string, skipped: Job[]): void {
    const message = tryJson(line);
    // Whatever an interpreter prints as it starts comes before the channel is ours.
    if (worker.stopped || (!worker.ready && !isTable(message))) return;
    if (!isTable(message)) return worker.stop({ fault: "wrote into the channel that carries its answers" });
    if (message.ready) worker.ready = true;
    else if (!worker.ready) {
      lastWords = "";
      worker.stop({ fault: String(message.error) });
    } else if (message.skip) skipped.push(...worker.jobs.splice(0));
    else {
      const { error, value, ms } = message as { error?: string; value: unknown; ms: number };
      worker.quick = ms < 2;
      worker.jobs.shift()?.settle(error === undefined ? { value, elapsed: ms } : { fault: error });
    }
  }

  function onAnswers(chunk: string): void {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    if (lines[0].length > MAX_REPLY_BYTES) return worker.stop({ fault: FLOODED });
    partial = lines.pop()!;
    if (!lines.length) return;
    const skipped: Job[] = [];
    for (const line of lines) receive(line, skipped);
    if (worker.ready) watchJob();
    heard(skipped);
  }

  function onPrinted(chunk: string): void {
    lastWords = (lastWords + chunk).slice(-4000);
    printed += chunk.length;
    if (printed > MAX_REPLY_BYTES) worker.stop({ fault: FLOODED });
  }

  const worker: Worker = {
    jobs: [],
    stop(why) {
      if (!worker.stopped && child) endTree(child);
      worker.stopped ??= why;
      child?.ref();
    },
    send(jobs) {
      worker.jobs = jobs;
      lastWords = "";
      pipes[jobsAt]!.write(`[${jobs.map((job) => job.line).join(",")}]\n`);
      watchJob();
    },
    ended: ended.then(({ code, fault }) => {
      clearTimeout(timer);
      const why = worker.stopped?.fault ?? fault ?? `exited with code ${code} before it answered`;
      return failureOf({ code, fault: why, stderr: lastWords })!;
    }),
  };
  for (const [descriptor, pipe] of pipes.entries()) {
    pipe?.unref?.();
    if (descriptor !== jobsAt) pipe?.setEncoding("utf8").on("data", descriptor === answersAt ? onAnswers : onPrinted);
    // An extra pipe runs both ways, and must be read to its end. Deno closes a child's stdin at an attempt to read it.
    else if (descriptor) pipe?.resume?.();
  }
  child?.unref();
  return worker;
}

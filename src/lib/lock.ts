import { readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, join } from "node:path";
import { displayPath } from "./files.ts";
import { codeOf, SpecError } from "./problems.ts";

const BEAT_MS = 10_000;
const held = new Set<string>();

/**
 * Claims a file for this process, and gives the way to let it go, or else who has it. Each claimant leaves a file beside
 * it and then looks for others, so two may both give way but never both proceed. A killed process's claim is cleared.
 */
export function tryLock(path: string): { release(): void } | { holder: string } {
  const [folder, prefix] = [dirname(path), `.${basename(path)}.lock.`];
  const host = hostname().replace(/[^\w-]/g, "-");
  const own = join(folder, `${prefix}${process.pid}.${host}`);
  if (held.has(own)) return { holder: "this process" };
  writeFileSync(own, "");
  for (const name of readdirSync(folder)) {
    const [, pid, machine] = (name.startsWith(prefix) && /^(\d+)\.(.+)$/.exec(name.slice(prefix.length))) || [];
    const claim = join(folder, name);
    const touched = pid && claim !== own && statSync(claim, { throwIfNoEntry: false })?.mtimeMs;
    if (!touched) continue;
    // A process on another machine cannot be asked after, so it keeps its claim fresh.
    const live = machine === host ? isAlive(Number(pid)) : Date.now() - touched < 3 * BEAT_MS;
    rmSync(live ? own : claim, { force: true });
    if (live) return { holder: `process ${pid} on ${machine} (its claim is the file ${name})` };
  }
  held.add(own);
  const beat = setInterval(() => {
    try {
      utimesSync(own, new Date(), new Date());
    } catch {
      // A folder that has gone will fail the next write, with a better message.
    }
  }, BEAT_MS).unref();
  return {
    release() {
      clearInterval(beat);
      held.delete(own);
      rmSync(own, { force: true });
    },
  };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** Longer than a queue of writers to the largest suite should take. */
const PATIENCE_MS = 120_000;
const queues = new Map<string, Promise<unknown>>();

/** Runs work on a file alone: calls in this process take turns in order, and wait for other processes. */
export function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  async function alone(): Promise<T> {
    for (const until = Date.now() + PATIENCE_MS; ;) {
      const lock = tryLock(path);
      if ("release" in lock) return work().finally(lock.release);
      if (Date.now() > until)
        throw new SpecError(`${displayPath(path)} is being written by ${lock.holder}; wait for it, or stop it`);
      await new Promise((resolve) => setTimeout(resolve, 2 + Math.random() * 40));
    }
  }
  const turn = (queues.get(path) ?? Promise.resolve()).then(alone);
  const done: Promise<unknown> = turn.catch(() => {}).then(() => queues.get(path) === done && queues.delete(path));
  queues.set(path, done);
  return turn;
}

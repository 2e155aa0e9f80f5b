import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../base/problems.ts";

/** Longer than the largest suite takes to load. */
const STALE_MS = 60_000;

const queues = new Map<string, Promise<unknown>>();

/** Whether the lock's holder has died without removing it. */
function abandoned(lock: string): boolean {
  let holder: string | undefined;
  try {
    if (Math.abs(Date.now() - statSync(lock).mtimeMs) > STALE_MS) return true;
    holder = readFileSync(lock, "utf8");
    const [pid, host] = holder.split(" ");
    if (host === hostname()) process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    // A holder that finished and left in the meantime is gone too, but by then the lock is another's.
    return codeOf(error) === "ESRCH" && holderOf(lock) === holder;
  }
}

function holderOf(lock: string): string | undefined {
  try {
    return readFileSync(lock, "utf8");
  } catch {
    return undefined;
  }
}

async function holding<T>(lock: string, work: () => Promise<T>): Promise<T> {
  for (;;) {
    try {
      writeFileSync(lock, `${process.pid} ${hostname()}`, { flag: "wx" });
      break;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      if (abandoned(lock)) rmSync(lock, { force: true });
      else await sleep(2 + Math.random() * 20);
    }
  }
  try {
    return await work();
  } finally {
    rmSync(lock, { force: true });
  }
}

/** Runs work on a file alone: calls in this process take turns in order, and other processes wait on a lock file. */
export function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  const turn = (queues.get(path) ?? Promise.resolve()).then(() => holding(`${path}.lock`, work));
  const done: Promise<unknown> = turn.catch(() => {}).then(() => queues.get(path) === done && queues.delete(path));
  queues.set(path, done);
  return turn;
}

import { readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { displayPath } from "../base/files.ts";
import { codeOf, SpecError } from "../base/problems.ts";
import { writing } from "./writer.ts";

const BEAT_MS = 10_000;
const held = new Set<string>();

/**
 * Claims a run folder for this process, and returns the way to give it up. Each claimant leaves a file and then looks
 * for others, so two may both give way but never both proceed. The file of a killed process is cleared away.
 */
export function lockRun(folder: string): () => void {
  const host = hostname().replace(/[^\w-]/g, "-");
  const own = join(folder, `.lock.${process.pid}.${host}`);
  const refuse = (by: string): never => {
    throw new SpecError(`${displayPath(folder)} is being written by ${by}; wait for it to end, or stop it`);
  };
  if (held.has(own)) refuse("this process");
  writing(folder, () => writeFileSync(own, ""));
  for (const name of readdirSync(folder)) {
    const [, pid, machine] = /^\.lock\.(\d+)\.(.+)$/.exec(name) ?? [];
    const path = join(folder, name);
    if (!pid || path === own) continue;
    // A process on another machine cannot be asked after, so it keeps its file fresh.
    const touched = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const live = machine === host ? isAlive(Number(pid)) : Date.now() - touched < 3 * BEAT_MS;
    rmSync(live ? own : path, { force: true });
    if (live) refuse(`process ${pid} on ${machine} (its claim is the file ${name})`);
  }
  held.add(own);
  const beat = setInterval(() => {
    try {
      utimesSync(own, new Date(), new Date());
    } catch {
      // A folder that has gone will fail the next write, with a better message.
    }
  }, BEAT_MS).unref();
  return () => {
    clearInterval(beat);
    held.delete(own);
    rmSync(own, { force: true });
  };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

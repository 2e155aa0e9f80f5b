import { readFileSync } from "node:fs";
import { uptime } from "node:os";
import { codeOf } from "../problems.ts";

/** What the system tells of a running process. */
export interface ProcessState {
  /** When it started, to a second or so, in milliseconds since 1970. */
  started?: number;
  /** Differs between any two processes that have had its id, however the clock is set. */
  identity?: string;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

function fromProc(pid: number): ProcessState | undefined {
  // The fields are counted from the end of the program's name, which may hold spaces and brackets. See proc(5).
  const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
  const { 0: status, 19: ticksAfterBoot } = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (status === "Z" || status === "X") return undefined;
  const boot = readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim();
  return { started: Date.now() - uptime() * 1000 + Number(ticksAfterBoot) * 10, identity: `${boot} ${ticksAfterBoot}` };
}

function fromPs(pid: number): ProcessState | undefined {
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const env = { LC_ALL: "C", TZ: "UTC" };
  const { stdout } = spawnSync("/bin/ps", ["-o", "stat=", "-o", "lstart=", "-p", `${pid}`], { env, encoding: "utf8" });
  const [, status, start] = /(\S+) +(.+)/.exec(stdout ?? "") ?? [];
  return status?.startsWith("Z") ? undefined : { started: Date.parse(`${start} UTC`) || undefined };
}

/** Undefined where no process has the id, or where it has died and its parent has yet to notice (a zombie). */
export function processState(pid: number): ProcessState | undefined {
  if (!exists(pid)) return undefined;
  if (process.platform !== "linux") return pid === process.pid ? {} : fromPs(pid);
  try {
    return fromProc(pid);
  } catch {
    // /proc may hide other users' processes.
    return {};
  }
}

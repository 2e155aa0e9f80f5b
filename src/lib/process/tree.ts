import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";

export const WINDOWS: boolean = process.platform === "win32";
const running = new Set<ChildProcess>();

/** Linux lists each thread's children, which finds even those that left the process group. */
function descendants(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`)
      .flatMap((thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, "latin1").match(/\d+/g) ?? [])
      .flatMap((child) => [+child, ...descendants(+child)]);
  } catch {
    return [];
  }
}

/** Ends a child and all that it started. On POSIX the child leads a process group, which outlives it. */
export function endTree(child: ChildProcess): void {
  const { pid } = child;
  if (!pid) return;
  const alive = child.exitCode === null && child.signalCode === null;
  if (WINDOWS) {
    if (alive) spawnSync("taskkill", ["/pid", `${pid}`, "/t", "/f"], { stdio: "ignore", windowsHide: true });
    return;
  }
  for (const id of [pid, ...(alive ? descendants(pid) : [])]) {
    for (const target of id === pid ? [-id] : [-id, id]) {
      try {
        process.kill(target, "SIGKILL");
      } catch {
        // It has already gone.
      }
    }
  }
}

/** Windows has no group to end once a child has gone, but orphans keep its id. Ids are reused, hence the times. */
export function endOrphans(pid: number, from: Date, to: Date): void {
  const born = `$_.CreationDate -ge [datetime]'${from.toISOString()}' -and $_.CreationDate -le [datetime]'${to.toISOString()}'`;
  const script = `Get-CimInstance Win32_Process -Filter 'ParentProcessId=${pid}' | ? { ${born} } | % { taskkill /pid $_.ProcessId /t /f }`;
  spawnSync("powershell", ["-NoProfile", "-NonInteractive", "-Command", script], {
    stdio: "ignore",
    windowsHide: true,
  });
}

/**
 * A shell that ends our children when we end, even by SIGKILL, which no handler of ours would see. Each line of its
 * input lists the children that are running, and the input closes when we die. It then does what `endTree` does.
 */
const WATCHDOG = `
end() {
  for list in /proc/$1/task/*/children; do
    children=
    read -r children < "$list"
    for child in $children; do end $child; done
  done
  kill -s KILL -- -$1
  kill -s KILL $1
}
while read -r line; do running=$line; done <&3
for pid in $running; do end $pid; done`;

/** Windows needs none: it ends a process's children with it. */
function startWatchdog(): Socket | undefined {
  if (WINDOWS) return undefined;
  const shell = spawn("/bin/sh", ["-c", WATCHDOG], {
    cwd: "/",
    env: {},
    // Bun holds back what is written to a child's stdin until it is idle. It writes to any other pipe at once.
    stdio: ["ignore", "ignore", "ignore", "pipe"],
    detached: true,
  });
  // A bare container has no shell, and ends all its processes with the first.
  shell.on("error", () => {}).unref();
  const input = shell.stdio?.[3]?.on("error", () => {}) as Socket | undefined;
  input?.unref?.();
  return input;
}

let guarding = false;
let watchdog: Socket | undefined;
let pendingUpdate: NodeJS.Timeout | undefined;

function updateWatchdog(): void {
  clearTimeout(pendingUpdate);
  pendingUpdate = undefined;
  watchdog?.write(`${[...running].map(({ pid }) => pid).join(" ")}\n`);
}

function endAll(): void {
  for (const child of running) endTree(child);
  running.clear();
  updateWatchdog();
}

/** Starts a child whose tree ends when it does, and when we do. No signal is listened for: the watchdog covers them all. */
export function guarded(start: () => ChildProcess): ChildProcess {
  if (!guarding) {
    guarding = true;
    watchdog = startWatchdog();
    process.on("exit", endAll);
  }
  const child = start();
  if (!child.pid) return child;
  running.add(child);
  updateWatchdog();
  return child.once("exit", () => {
    running.delete(child);
    endTree(child);
    // The next child to start usually sends the update first, which halves the shell's work.
    pendingUpdate ??= setTimeout(updateWatchdog, 20).unref();
  });
}

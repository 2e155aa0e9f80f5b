import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import type { Socket } from "node:net";

export const WINDOWS: boolean = process.platform === "win32";
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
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

function endAll(): void {
  for (const child of running) endTree(child);
  running.clear();
  tellWatchdog();
}

/** Children in their own groups miss the terminal's signals. Where nobody else listens, we end them and then die. */
function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return;
  endAll();
  process.removeAllListeners(signal);
  process.kill(process.pid, WINDOWS ? "SIGTERM" : signal);
}

/** Each line lists the process groups that are running. Its input ends when we do, even if we are killed outright. */
const WATCHDOG = "while read -r line; do groups=$line; done; kill -s KILL -- $groups";

/** A busy child cannot notice that we have gone, so a shell waits to end it. Windows ends children by itself. */
function startWatchdog(): Socket | undefined {
  if (WINDOWS) return undefined;
  const shell = spawn("/bin/sh", ["-c", WATCHDOG], {
    cwd: "/",
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  // A bare container has no shell, and ends all its processes with the first.
  shell.on("error", () => {}).unref();
  const input = shell.stdin?.on("error", () => {}) as Socket | undefined;
  input?.unref?.();
  return input;
}

let guarding = false;
let watchdog: Socket | undefined;

let telling: NodeJS.Timeout | undefined;

function tellWatchdog(): void {
  clearTimeout(telling);
  telling = undefined;
  watchdog?.write(`${[...running].map(({ pid }) => -pid!).join(" ")}\n`);
}

/** Makes sure that a child's tree ends when it does, and when we do. */
export function guard(child: ChildProcess): void {
  if (!guarding) {
    guarding = true;
    watchdog = startWatchdog();
    process.on("exit", endAll);
    // First in line, so that a `once` listener is still counted.
    for (const signal of SIGNALS) process.prependListener(signal, () => onSignal(signal));
  }
  running.add(child);
  tellWatchdog();
  child.once("exit", () => {
    running.delete(child);
    endTree(child);
    // The next child to start usually tells it first, which halves the shell's work.
    telling ??= setTimeout(tellWatchdog, 20).unref();
  });
}

import { type ChildProcess, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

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
}

/** Children in their own groups miss the terminal's signals. Where nobody else listens, we end them and then die. */
function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return;
  endAll();
  process.removeAllListeners(signal);
  process.kill(process.pid, WINDOWS ? "SIGTERM" : signal);
}

let guarding = false;

/** Makes sure that a child's tree ends when it does, and when we do. */
export function guard(child: ChildProcess): void {
  if (!guarding) {
    guarding = true;
    process.on("exit", endAll);
    // First in line, so that a `once` listener is still counted.
    for (const signal of SIGNALS) process.prependListener(signal, () => onSignal(signal));
  }
  running.add(child);
  child.once("exit", () => {
    running.delete(child);
    endTree(child);
  });
}

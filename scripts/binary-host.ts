// What the binary gives to users' code, in place of the `bun` command that trimming removes.
import type { ForkOptions } from "node:child_process";
import { basename, dirname, resolve } from "node:path";
import { name } from "../package.json" with { type: "json" };

/** A module may import the library without installing it. A copy that its project did install comes first. */
function serveLibrary(file: string): void {
  try {
    Bun.resolveSync(name, dirname(file));
  } catch {
    const library = async () => ({ exports: { ...(await import("../src/index.ts")) }, loader: "object" as const });
    Bun.plugin({ name, setup: (build) => void build.module(name, library) });
  }
}

/** `fork` asks our own path to act as `bun`. Under another spelling of that path it starts us as we are. */
function serveFork(): void {
  const processes = process.getBuiltinModule("node:child_process");
  const { fork } = processes;
  processes.fork = (file: string | URL, first?: readonly string[] | ForkOptions, second?: ForkOptions) => {
    const [args, options = {}] = (Array.isArray(first) ? [first, second] : [[], first ?? second]) as [[], ForkOptions?];
    if ((options.execPath ?? process.execPath) !== process.execPath) return fork(file, args, options);
    const execPath = `${dirname(process.execPath)}/./${basename(process.execPath)}`;
    const env = { ...(options.env ?? process.env), VALIDIA_FORK: "1" };
    return fork(file, args, { ...options, execPath, execArgv: [], env });
  };
}

export async function host(): Promise<void> {
  serveFork();
  if (process.env.VALIDIA_WORKER) {
    // A module that reads its command line should find none.
    process.argv.splice(0, Infinity, process.execPath);
    serveLibrary(Bun.fileURLToPath(JSON.parse(process.env.VALIDIA_WORKER).url));
    await import("../src/lib/process/worker-entry.ts");
    return;
  }
  delete process.env.VALIDIA_FORK;
  const file = Bun.resolveSync(resolve(process.argv[2]!), process.cwd());
  process.argv.splice(0, 3, process.execPath, file);
  Object.assign(Bun, { main: file });
  serveLibrary(file);
  await import(file);
}

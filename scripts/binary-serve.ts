// What the binary gives to users' code, in place of the `bun` command that trimming removes.
import type { ForkOptions } from "node:child_process";
import { basename, dirname } from "node:path";
import { name } from "../package.json" with { type: "json" };

/** Lets code import the library without installing it. `prepare` is for what would slow a start that needs none. */
export function serveLibrary(prepare?: () => void): void {
  async function library() {
    prepare?.();
    return { exports: { ...(await import("../src/index.ts")) }, loader: "object" as const };
  }
  Bun.plugin({ name, setup: (build) => void build.module(name, library) });
}

/** `fork` asks our own path to act as `bun`. Under another spelling of that path it starts us as we are. */
export function serveFork(): void {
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

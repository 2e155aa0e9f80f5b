// Runs a user's file in a process of the binary: a module target or check, or what one of them forked.
import { dirname, resolve } from "node:path";
import { name } from "../package.json" with { type: "json" };
import { serveFork, serveLibrary } from "./binary-serve.ts";

/** A copy of the library that the project did install comes first. */
function serveUnlessInstalled(file: string): void {
  try {
    Bun.resolveSync(name, dirname(file));
  } catch {
    serveLibrary();
  }
}

export async function host(): Promise<void> {
  serveFork();
  if (process.env.VALIDIA_WORKER) {
    // A module that reads its command line should find none.
    process.argv.splice(0, Infinity, process.execPath);
    serveUnlessInstalled(Bun.fileURLToPath(JSON.parse(process.env.VALIDIA_WORKER).url));
    await import("../src/lib/process/worker-entry.ts");
    return;
  }
  delete process.env.VALIDIA_FORK;
  const file = Bun.resolveSync(resolve(process.argv[2]!), process.cwd());
  process.argv.splice(0, 3, process.execPath, file);
  Object.assign(Bun, { main: file });
  serveUnlessInstalled(file);
  await import(file);
}

#!/usr/bin/env node
import { writeSync } from "node:fs";
import { beforeCode } from "../formats/registry.ts";
import { messageOf } from "../lib/problems.ts";
import { EXIT } from "./command.ts";
import { explain, main } from "./main.ts";
import { log } from "./output.ts";

let tell: (error: unknown) => unknown = explain;

/** Left to the runtime, a stray error would exit 1, which says that a gate failed. */
function crash(error: unknown): never {
  tell(error);
  process.exit(EXIT.noVerdict);
}
process.on("uncaughtException", crash).on("unhandledRejection", crash);

// A suite in code runs in this process. It gets .env as a module does, and what it prints must not mix with our output.
beforeCode.push(async (options) => {
  const { Console } = process.getBuiltinModule("node:console");
  Object.assign(console, new Console(process.stderr));
  process.stdout.write = process.stderr.write.bind(process.stderr);
  await (await import("../config/load.ts")).exportDotenv(options);
  const [{ redactor }, { secretsIn }] = await Promise.all([import("../lib/redact.ts"), import("../lib/secrets.ts")]);
  tell = (error) => {
    const cause = redactor(secretsIn(process.env))((error as Error)?.stack ?? messageOf(error));
    log.error(`the suite's code left an error uncaught, so there is no verdict; await or catch it: ${cause}`);
  };
});

// Nor may it choose the exit code.
let ended = false;
process.on("exit", (code) => {
  // From 129 up, the code is that of a signal.
  if (ended || code === EXIT.noVerdict || code > 128) return;
  writeSync(2, "validia: the suite's code exited, or waited for ever, before there was a verdict\n");
  process.exitCode = EXIT.noVerdict;
});

const code = process.pid === 1 ? await (await import("./signals.ts")).runAsChild() : await main(process.argv.slice(2));
ended = true;
// The suite's own exit handlers are still to run.
const exit = process.exit.bind(process, code);
process.on("exit", () => (process.exitCode = code)).exit = exit;
// Our output is written by now. A suite may have left a timer or a connection open, which would keep us alive.
exit();

#!/usr/bin/env node
import { writeSync } from "node:fs";
import { EXIT } from "./command.ts";
import { explain, main } from "./main.ts";

/** Left to the runtime, a stray error would exit 1, which says that a gate failed. */
function crash(error: unknown): never {
  explain(error);
  process.exit(EXIT.noVerdict);
}
process.on("uncaughtException", crash).on("unhandledRejection", crash);

// A suite in code runs in this process. What it logs must not mix with our output, and it must not choose the exit code.
console.log = console.info = console.debug = console.error;
let ended = false;
process.on("exit", (code) => {
  // From 129 up, the code is that of a signal.
  if (ended || code === EXIT.noVerdict || code > 128) return;
  writeSync(2, "validia: the suite's code exited, or waited for ever, before there was a verdict\n");
  process.exitCode = EXIT.noVerdict;
});

const code = process.pid === 1 ? await (await import("./signals.ts")).runAsChild() : await main(process.argv.slice(2));
ended = true;
// Our output is written by now. A suite may have left a timer or a connection open, which would keep us alive.
process.exit(code);

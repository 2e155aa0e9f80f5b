#!/usr/bin/env node
import { EXIT } from "./command.ts";
import { explain, main } from "./main.ts";

/** Left to the runtime, a stray error would exit 1, which says that a gate failed. */
function crash(error: unknown): never {
  explain(error);
  process.exit(EXIT.noVerdict);
}
process.on("uncaughtException", crash).on("unhandledRejection", crash);

// Setting the code, and not calling exit, lets piped output drain.
process.exitCode =
  process.pid === 1 ? await (await import("./signals.ts")).runAsChild() : await main(process.argv.slice(2));

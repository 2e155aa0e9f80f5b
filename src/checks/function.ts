import * as z from "zod";
import { after, onAbort, timedOut } from "../lib/process/index.ts";
import { type CheckFunction, codeKeys, readReturned, timeoutOf, trialOf } from "./trial.ts";
import { defineCheck } from "./types.ts";

/** The function itself cannot be ended, so it is only no longer waited for. */
function waitFor(answer: Promise<unknown>, ms: number, signal?: AbortSignal): Promise<unknown> {
  let cutOff: (error: unknown) => void;
  const timer = after(ms, () => cutOff(new Error(timedOut(ms))));
  const forget = onAbort(signal, () => cutOff(signal!.reason));
  return Promise.race([answer, new Promise((_, reject) => (cutOff = reject))]).finally(() => {
    clearTimeout(timer);
    forget();
  });
}

const error = 'expected a function; in a file, write module = "file.ts::name"';

export default defineCheck({
  schema: z.strictObject({ fn: z.custom<CheckFunction>((fn) => typeof fn === "function", { error }), ...codeKeys }),
  cited: true,
  describe: ({ fn }) => (fn.name && fn.name !== "fn" ? fn.name : "function"),
  run(check, subject, { signal }) {
    const value = check.fn(trialOf(subject, check.config));
    return value instanceof Promise ? waitFor(value, timeoutOf(check), signal).then(readReturned) : readReturned(value);
  },
});

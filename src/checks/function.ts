import * as z from "zod";
import { after, onAbort, timedOut } from "../base/process.ts";
import { type CheckFunction, codeKeys, readReturned, timeoutOf, trialOf } from "./trial.ts";
import { defineCheck, type Finding } from "./types.ts";

export default defineCheck({
  schema: z.strictObject({
    fn: z.custom<CheckFunction>(
      (fn) => typeof fn === "function",
      'expected a function; in a file, write module = "file.ts::name"',
    ),
    ...codeKeys,
  }),
  cited: true,
  describe: ({ fn }) => (fn.name && fn.name !== "fn" ? fn.name : "function"),
  run(check, subject, { signal }) {
    const value = check.fn(trialOf(subject, check.config));
    if (!(value instanceof Promise)) return readReturned(value);
    return new Promise<Finding>((resolve, reject) => {
      const end = (error?: unknown): void => (clearTimeout(timer), forget(), reject(error));
      const timer = after(timeoutOf(check), () => end(new Error(timedOut(timeoutOf(check)))));
      const forget = onAbort(signal, () => end(signal!.reason));
      value.then(readReturned).then(resolve).then(end, end);
    });
  },
});

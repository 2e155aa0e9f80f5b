import * as z from "zod";
import { defineCheck } from "./define.ts";
import { callFunction, type CheckFunction, codeKeys } from "./trial.ts";

const error = 'expected a function; in a file, write module = "file.ts::name"';

export default defineCheck({
  name: "fn",
  schema: z.strictObject({ fn: z.custom<CheckFunction>((fn) => typeof fn === "function", { error }), ...codeKeys }),
  issues: ({ fn }) => ("kind" in fn ? [{ path: [], message: "is a kind of check; call it with its options" }] : []),
  needs: () => ({ workspace: true }),
  cited: true,
  describe: ({ fn }) => (fn.name && fn.name !== "fn" ? fn.name : "function"),
  run: (check, subject, context) => callFunction(check.fn, check, subject, context),
});

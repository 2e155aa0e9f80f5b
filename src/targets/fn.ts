import * as z from "zod";
import { hashText } from "../lib/hash.ts";
import { mapStrings, toJson } from "../lib/json.ts";
import { takesContext } from "../lib/process/returned.ts";
import { secretsIn } from "../lib/secrets.ts";
import { argumentsOf, planOf, timeoutKey, timeoutOf } from "./agent.ts";
import { callInProcess } from "./in-process.ts";
import { type AgentContext, type AgentFunction, defineTarget } from "./types.ts";

export default defineTarget({
  schema: z.strictObject({
    fn: z.custom<AgentFunction>(
      (given) => typeof given === "function",
      'must be a function; in a file, write module = "agent.ts::agent"',
    ),
    timeout_s: timeoutKey,
  }),
  create: ({ fn, timeout_s }, { name, config }) => ({
    reports_calls: true,
    takes_prompt: takesContext(fn),
    // It shares our working folder, so only its context can tell it of a workspace.
    ignores: takesContext(fn) ? ["env"] : ["env", "workspace"],
    identity: { fn: fn.name, hash: hashText(Function.prototype.toString.call(fn)) },
    secrets: secretsIn(config.env),
    plan: planOf([["function", fn.name || name]], timeout_s, (request) => ["given", toJson(argumentsOf(request))]),
    async call(request) {
      // A copy, as agents often add to the messages that they are given.
      const [input, context] = mapStrings(argumentsOf(request), (text) => text) as [unknown, AgentContext];
      return callInProcess(name, request, timeoutOf(request, timeout_s), (signal) => fn(input, { ...context, signal }));
    },
  }),
});

import * as z from "zod";
import { moduleWorker, parseReference } from "../lib/process/worker.ts";
import { text } from "../lib/validate.ts";
import { replyFromValue } from "./agent-reply.ts";
import { argumentsOf, timeoutKey } from "./agent.ts";
import { defineTarget } from "./types.ts";
import { inWorkers } from "./workers.ts";

export default defineTarget({
  schema: z.strictObject({
    module: text
      .refine((given) => !/\.py(:|$)/.test(given), "is a Python file; name the key python, not module")
      .refine((given) => !/\.[cm]?[jt]sx?[:#]\w+$/.test(given), "write it as agent.ts::name")
      .describe("An exported function, as agent.ts::agent"),
    timeout_s: timeoutKey,
  }),
  create({ module, timeout_s }, context) {
    const { dir, config } = context;
    const entry = parseReference(module, dir);
    return inWorkers(context, {
      kind: "module",
      entry,
      timeout_s,
      pool: (env) => moduleWorker({ ...entry, agent: true, cwd: dir, env: { ...config.env, ...env } }),
      job: argumentsOf,
      reply: replyFromValue,
    });
  },
});

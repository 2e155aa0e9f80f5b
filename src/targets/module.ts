import * as z from "zod";
import { displayPath } from "../base/files.ts";
import { secretsIn } from "../base/redact.ts";
import { text } from "../base/validate.ts";
import { moduleWorker, parseReference } from "../base/worker.ts";
import { replyFromValue } from "./agent-reply.ts";
import { contextOf, hashFiles, inputOf, inWorkers, missingFile, timeoutKey } from "./agent.ts";
import { defineTarget } from "./types.ts";

export default defineTarget({
  schema: z.strictObject({
    module: text
      .refine((given) => !/\.py(:|$)/.test(given), "is a Python file; name the key python, not module")
      .refine((given) => !/\.[cm]?[jt]sx?[:#]\w+$/.test(given), "write it as agent.ts::name")
      .describe("An exported function, as agent.ts::agent"),
    timeout_s: timeoutKey,
  }),
  create({ module, timeout_s }, { name, dir, config }) {
    const entry = parseReference(module, dir);
    const label = `${displayPath(entry.file)}::${entry.name}`;
    return {
      name,
      reports_calls: true,
      identity: { module: `${displayPath(entry.file, dir)}::${entry.name}`, hash: hashFiles([entry.file]) },
      secrets: secretsIn(config.env),
      problems: missingFile(name, entry.file),
      ...inWorkers({
        label,
        timeout_s,
        plan: [["module", label]],
        pool: (env) => moduleWorker({ ...entry, cwd: dir, env: { ...config.env, ...env } }),
        job: (request) => [request.case.params ?? inputOf(request), contextOf(request)],
        reply: replyFromValue,
      }),
    };
  },
});

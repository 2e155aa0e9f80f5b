import * as z from "zod";
import { cached } from "../lib/collections.ts";
import { moduleWorker, parseReference, type Pool } from "../lib/process/worker.ts";
import { text } from "../lib/validate.ts";
import { defineCheck } from "./define.ts";
import { codeKeys, readReturned, timeoutOf, trialOf, withCure } from "./trial.ts";

/** Workers last as long as the environment they were started with. Idle ones keep nothing alive. */
const pools = new WeakMap<object, Map<string, Pool>>();

export default defineCheck({
  name: "module",
  schema: z.strictObject({ module: text, ...codeKeys }),
  needs({ module }) {
    const files = [module.replace(/::[^:]*$/, "")];
    return { scripts: true, workspace: true, files, modules: files };
  },
  cited: true,
  describe: ({ module }) => module,
  async run(check, subject, { dir, env, signal }) {
    const known = cached(pools, env, () => new Map<string, Pool>());
    const pool = cached(known, `${dir}\0${check.module}`, () =>
      moduleWorker({ ...parseReference(check.module, dir), cwd: dir, env: env as Record<string, string> }),
    );
    const answer = await pool.call([trialOf(subject, check.config)], { timeout_ms: timeoutOf(check), signal });
    if (answer.fault !== undefined) throw new Error(withCure(answer.fault, subject));
    return readReturned(answer.value);
  },
});

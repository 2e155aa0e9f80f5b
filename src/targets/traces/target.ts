import { resolve } from "node:path";
import * as z from "zod";
import { displayPath } from "../../lib/files.ts";
import { clip, count, quote } from "../../lib/text.ts";
import { text } from "../../lib/validate.ts";
import { agentFault, CallError, defineTarget } from "../types.ts";
import { ID_ATTRIBUTES, readTraces } from "./read.ts";

export default defineTarget({
  schema: z.strictObject({
    traces: text.describe("A file or folder of stored traces"),
    id_attribute: text.optional().describe("The OpenTelemetry attribute that holds the case id"),
  }),
  async create({ traces, id_attribute }, { dir }) {
    const path = resolve(dir, traces);
    const shown = displayPath(path);
    const { cases, hash, problems } = await readTraces(path, id_attribute ? [id_attribute] : ID_ATTRIBUTES);
    const known = clip([...cases.keys()].slice(0, 40).join(", "), 80);
    return {
      reports_calls: true,
      replays: true,
      identity: { traces: displayPath(path, dir), id_attribute, hash },
      problems,
      plan: () => [["traces", `${shown}, for ${count(cases.size, "case")}`]],
      async call({ case: { id }, rep }) {
        const stored = cases.get(id)?.get(rep);
        // Grading one trace twice would pass for a second trial.
        if (!stored) {
          const has = cases.has(id)
            ? `${count(cases.get(id)!.size, "trace")} of it, and each repetition needs its own`
            : known;
          throw agentFault(`${shown} has no trace for ${quote(id)}, rep ${rep}; it has ${has}`);
        }
        try {
          return stored.reply();
        } catch (error) {
          throw error instanceof CallError
            ? new CallError(error.kind, "error", `${stored.place}: ${error.message}`)
            : error;
        }
      },
    };
  },
});

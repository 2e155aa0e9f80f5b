import { resolve } from "node:path";
import * as z from "zod";
import { displayPath, readText } from "../base/files.ts";
import { isTable, type Table } from "../base/json.ts";
import { messageOf } from "../base/problems.ts";
import { count, quote } from "../base/text.ts";
import { text } from "../base/validate.ts";
import { hashFiles } from "./agent.ts";
import { recordsIn, replyFromRecord } from "./output-file.ts";
import { CallError, defineTarget } from "./types.ts";

export default defineTarget({
  schema: z.strictObject({
    replay: text.describe("JSONL of replies that AgentV recorded"),
    source: text.optional().describe("Only the rows of this source_target"),
    suite: text.optional().describe("Only the rows of this suite"),
    variant: text.optional().describe("Only the rows of this variant"),
  }),
  create({ replay, source, suite, variant }, { name, dir }) {
    const path = resolve(dir, replay);
    const shown = displayPath(path);
    const [rows, problems] = [new Map<string, Table>(), [] as string[]];
    try {
      for (const [row, line] of recordsIn(readText(path))) {
        if (isTable(row.trace) && isTable(row.eval))
          throw new Error("execution traces cannot be replayed; record `fixtures`, or use a `traces` target");
        const differs = (source && row.source_target !== source) || (suite && row.suite !== suite);
        if (differs || (row.variant ?? undefined) !== variant) continue;
        const key = `${row.attempt ?? 0} ${row.test_id}`;
        if (rows.has(key)) problems.push(`${shown}:${line}: a second row for ${quote(row.test_id)}; remove one`);
        rows.set(key, row);
      }
    } catch (error) {
      problems.push(`target ${name}: ${shown}: ${messageOf(error).replace(`${shown}: `, "")}`);
    }
    return {
      name,
      reports_calls: true,
      replays: true,
      identity: { replay: displayPath(path, dir), source, suite, variant, hash: hashFiles([path]) },
      secrets: [],
      problems,
      plan: () => [["replays", `${shown}, ${count(rows.size, "row")}`]],
      async call({ case: { id }, rep }) {
        const row = rows.get(`${rep - 1} ${id}`);
        if (row) return replyFromRecord(row);
        const wanted = quote({ suite, test_id: id, source_target: source, attempt: rep - 1 });
        throw new CallError("agent", "error", `${shown} has no row for ${wanted}`);
      },
    };
  },
});

import { resolve } from "node:path";
import * as z from "zod";
import { displayPath, readText } from "../../lib/files.ts";
import { isTable, type Table } from "../../lib/json.ts";
import { messageOf } from "../../lib/problems.ts";
import { count, quote } from "../../lib/text.ts";
import { text } from "../../lib/validate.ts";
import { hashFiles } from "../../targets/agent.ts";
import { agentFault, defineTarget } from "../../targets/types.ts";
import { recordsIn, replyFromAgentv } from "./reply.ts";

/** One of AgentV's execution traces, which holds spans, as a row that holds messages. */
function rowOfTrace({ eval: about, trace }: any): Table {
  const spans: any[] = trace.spans.toSorted((a: any, b: any) => a.start_time_unix_nano - b.start_time_unix_nano);
  const doing = (operation: string) => spans.filter((span) => span.attributes["gen_ai.operation.name"] === operation);
  const root = spans.find((span) => span.span_id === trace.root_span_id)?.attributes ?? {};
  const tool_calls = doing("execute_tool").map(
    ({ attributes, start_time_unix_nano: start, end_time_unix_nano: end }) => ({
      tool: attributes["gen_ai.tool.name"],
      input: attributes["gen_ai.tool.call.arguments"],
      output: attributes["gen_ai.tool.call.result"],
      duration_ms: attributes["agentv.duration_ms"] ?? Number(BigInt(end) - BigInt(start)) / 1e6,
    }),
  );
  const said = doing("chat").map(({ attributes }) => ({
    role: "assistant",
    content: attributes["gen_ai.output.messages"],
  }));
  const [input, output] = [root["gen_ai.usage.input_tokens"], root["gen_ai.usage.output_tokens"]];
  return {
    ...about,
    source_target: about.source_target ?? about.target,
    output: said.length ? [{ ...said[0], tool_calls }, ...said.slice(1)] : undefined,
    token_usage:
      input === undefined ? undefined : { input, output, cached: root["gen_ai.usage.cache_read.input_tokens"] },
    cost_usd: root["agentv.trace.cost_usd"],
    duration_ms: root["agentv.trace.duration_ms"],
  };
}

export default defineTarget({
  schema: z.strictObject({
    replay: text.describe("JSONL of replies or execution traces that AgentV recorded"),
    source: text.optional().describe("Only the rows of this source_target"),
    suite: text.optional().describe("Only the rows of this suite"),
    variant: text.optional().describe("Only the rows of this variant"),
  }),
  create({ replay, source, suite, variant }, { name, dir }) {
    const path = resolve(dir, replay);
    const shown = displayPath(path);
    const rows = new Map<string, Table>();
    const problems: string[] = [];
    try {
      for (const [record, line] of recordsIn(readText(path), shown)) {
        const row = isTable(record.trace) && isTable(record.eval) ? rowOfTrace(record) : record;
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
      reports_calls: true,
      takes_prompt: false,
      replays: true,
      identity: { replay: displayPath(path, dir), source, suite, variant, hash: hashFiles([path]) },
      problems,
      plan: () => [["replays", `${shown}, ${count(rows.size, "row")}`]],
      async call({ case: { id }, rep }) {
        const row = rows.get(`${rep - 1} ${id}`);
        if (row?.output) return replyFromAgentv(row);
        const wanted = quote({ suite, test_id: id, source_target: source, attempt: rep - 1 });
        throw agentFault(`${shown} has no output for ${wanted}`);
      },
    };
  },
});

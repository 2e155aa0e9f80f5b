import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { project, ROOT } from "../support/cli.ts";
import { failure, request, targetIn } from "../support/targets.ts";

// The JavaScript SDK, as it is the one whose exporter writes OTLP/JSON itself.
const PACKAGES = ["api", "sdk-trace-base", "exporter-trace-otlp-http"].map((name) => `@opentelemetry/${name}`);

const PROGRAM = `
const { trace, ROOT_CONTEXT } = require("@opentelemetry/api");
const { BasicTracerProvider, SimpleSpanProcessor } = require("@opentelemetry/sdk-trace-base");
const { OTLPTraceExporter } = require("@opentelemetry/exporter-trace-otlp-http");
const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(new OTLPTraceExporter({ url: process.argv[2] }))] });
const tracer = provider.getTracer("agent");
const zero = Date.now();
const open = (name, attributes, at, parent) =>
  tracer.startSpan(name, { attributes, startTime: new Date(zero + at) }, parent && trace.setSpan(ROOT_CONTEXT, parent));
const close = (span, at) => span.end(new Date(zero + at));
const chat = (parts, reason) => ({
  "gen_ai.operation.name": "chat",
  "gen_ai.usage.input_tokens": 20,
  "gen_ai.usage.output_tokens": 5,
  "gen_ai.response.finish_reasons": [reason],
  "gen_ai.output.messages": parts && JSON.stringify([{ role: "assistant", parts }]),
});
for (const id of ["good", "cut", "crashed", "silent", "untraced"]) {
  const root = open("invoke_agent shop", { "gen_ai.operation.name": "invoke_agent", "case.id": id }, 0);
  close(open("chat m", chat([{ type: "text", content: "Let me see." }, { type: "tool_call", id: "c", name: "find", arguments: { order: 7 } }], "tool_calls"), 1, root), 10);
  const tool = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find", "gen_ai.tool.call.arguments": '{"order":7}', "gen_ai.tool.call.result": '{"status":"shipped"}' };
  if (id !== "untraced") close(open("execute_tool find", tool, 11, root), 31);
  close(open("chat m", chat(id === "silent" ? undefined : [{ type: "text", content: "It shipped." }], id === "cut" ? "length" : "stop"), 32, root), 49);
  if (id === "crashed") root.setStatus({ code: 2, message: "lost the database" });
  close(root, 50);
}
provider.shutdown();
`;

test("grades a file that the OpenTelemetry SDK wrote", async () => {
  const cache = join(ROOT, ".cache/otel");
  mkdirSync(cache, { recursive: true });
  writeFileSync(join(cache, "package.json"), "{}");
  writeFileSync(join(cache, "agent.cjs"), PROGRAM);
  await Bun.$`npm install --silent --no-audit --no-fund ${PACKAGES}`.cwd(cache);
  const bodies = [];
  using collector = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (incoming) => (bodies.push(await incoming.text()), Response.json({})),
  });
  await Bun.$`node agent.cjs ${collector.url.href}v1/traces`.cwd(cache);
  expect(bodies).toHaveLength(19);

  const target = await targetIn(project({ "spans.jsonl": bodies.join("\n") }), { traces: "spans.jsonl" });
  expect(target.problems).toEqual([]);
  const call = (id) => target.call(request("", { id }));
  const tool_calls = [{ name: "find", args: { order: 7 } }];
  const good = await call("good");
  expect(good).toMatchObject({ text: "It shipped.", tool_calls, elapsed: 50, root: { name: "shop" } });
  expect(good.flaw).toBeUndefined();
  expect(good.usage).toEqual({ input_tokens: 40, output_tokens: 10 });
  expect(good.trace.map(({ name, start, end }) => [name, Math.round(end - start)])).toEqual([
    ["llm", 9],
    ["find", 20],
    ["llm", 17],
  ]);
  expect(good.trace[1].output).toEqual({ status: "shipped" });
  expect((await call("untraced")).tool_calls).toEqual(tool_calls);
  expect((await call("cut")).flaw).toBe("truncated");
  expect((await failure(call("crashed"))).message).toContain("lost the database");
  expect((await failure(call("silent"))).message).toContain("holds no answer");
});

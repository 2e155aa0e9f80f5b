// Our wires and our fake against what other people wrote: the makers' SDKs, and a mock server.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { LLMock } from "@copilotkit/aimock";
import OpenAI from "openai";
import { project, ROOT } from "../../support/cli.ts";
import { FAKE_KEY, startFake } from "../../support/fake.ts";
import { ask, failureOf, modelTarget } from "../../support/models.ts";

describe("the makers' types", () => {
  const tsc = (config) => Bun.spawnSync([join(ROOT, "node_modules/.bin/tsc"), "-p", config]);
  const config = join(ROOT, "test/support/fake/tsconfig.json");

  test("hold for our request bodies and the fake's replies", () => {
    const { exitCode, stdout } = tsc(config);
    expect([stdout.toString(), exitCode]).toEqual(["", 0]);
  });

  test("would catch a misspelled field", async () => {
    const wires = join(ROOT, "src/targets/model/wires");
    const source = (await Bun.file(join(wires, "responses.ts")).text())
      .replace("max_output_tokens: max_tokens", "max_tokens")
      .replaceAll('from ".', `from "${wires}/.`)
      .replaceAll('from "openai', `from "${ROOT}/node_modules/openai`);
    const tsconfig = {
      extends: config,
      include: ["wire.ts"],
      compilerOptions: { typeRoots: [join(ROOT, "node_modules")] },
    };
    const { stdout } = tsc(project({ "wire.ts": source, "tsconfig.json": JSON.stringify(tsconfig) }));
    expect(stdout.toString()).toContain("'max_tokens' does not exist");
  });
});

test("the makers' clients read the fake's streams", async () => {
  using fake = startFake({
    reply: () => ({ text: "Looking.", reasoning: "hm", tool_calls: [{ name: "find", args: { id: 1 } }] }),
  });
  const messages = [{ role: "user", content: "hi" }];
  const anthropic = new Anthropic({ apiKey: FAKE_KEY, authToken: null, baseURL: fake.url });
  const openai = new OpenAI({ apiKey: FAKE_KEY, baseURL: `${fake.url}/v1` });

  const message = await anthropic.messages
    .stream({ model: "claude-sonnet-5-5", max_tokens: 99, messages })
    .finalMessage();
  expect(message).toMatchObject({
    content: [{ thinking: "hm" }, { text: "Looking." }, { input: { id: 1 } }],
    usage: { output_tokens: 2 },
  });
  const completion = await openai.chat.completions.stream({ model: "gpt-6-luna", messages }).finalChatCompletion();
  expect(completion.choices[0].message).toMatchObject({
    content: "Looking.",
    tool_calls: [{ function: { arguments: '{"id":1}' } }],
  });
  const response = await openai.responses.stream({ model: "gpt-6-luna", input: "hi" }).finalResponse();
  expect(response.output).toMatchObject([
    { type: "reasoning" },
    { content: [{ text: "Looking." }] },
    { arguments: '{"id":1}' },
  ]);
});

describe.each([
  "anthropic:claude-sonnet-5-5",
  "openai:gpt-6-luna",
  "google:gemini-3.8-flash",
  "mine:gpt-6-luna",
  "azure:gpt-6-luna",
  "openrouter:a/b",
])("aimock as %s", (model) => {
  const mock = new LLMock({ port: 0 });
  const tools = [{ name: "find", parameters: { type: "object", properties: {} } }];
  const call = (text, more) => modelTarget({ model, base_url: mock.url }).call(ask(text, more));
  beforeAll(() => {
    mock.onMessage("text", { content: "normal", reasoning: "urgent? no" });
    mock.onMessage("tool", {
      toolCalls: [{ name: "find", arguments: '{"id":1}' }],
      finishReason: model.startsWith("google") ? "stop" : undefined,
    });
    mock.onMessage("long", { content: "urgent, unless the", finishReason: "length" });
    mock.onMessage("busy", { error: { message: "slow down", type: "rate_limit_error" }, status: 429 });
    return mock.start();
  });
  afterAll(() => mock.stop());

  test("gives text, a tool call, a cut-off reply and a rate limit", async () => {
    expect(await call("text", { system: "Sort it." })).toMatchObject({ text: "normal", reasoning: "urgent? no" });
    expect(mock.getRequests()[0].body.messages).toMatchObject([
      { role: "system", content: "Sort it." },
      { role: "user", content: "text" },
    ]);
    expect((await call("tool", { tools })).tool_calls).toMatchObject([{ name: "find", args: { id: 1 } }]);
    expect((await call("long")).flaw).toBe("truncated");
    expect(await failureOf(call("busy"))).toMatchObject({ remedy: "throttle", wait_ms: expect.any(Number) });
  });
});

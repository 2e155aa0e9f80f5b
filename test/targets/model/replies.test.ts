// What a 200 can hold, wire by wire.
import { afterAll, describe, expect, test } from "bun:test";
import { startFake, WIRE_PROVIDERS } from "../../support/fake.ts";
import { ask, failureOf, targetOn } from "../../support/models.ts";

let queue = [];
const fake = startFake({ reply: () => queue.shift() });
afterAll(fake.stop);

function answer(provider, reply, spec) {
  queue = [reply].flat();
  return targetOn(fake, provider, spec).call(ask());
}
const read = (provider, body, spec) => answer(provider, Response.json(body), spec);

const message = (stop_reason, content = [{ type: "text", text: "a" }], more = {}) => ({
  content,
  stop_reason,
  ...more,
});
const completion = (finish_reason, message = { content: "a" }, more = {}) => ({
  choices: [{ message, finish_reason }],
  ...more,
});
const said = (text, more) => ({ type: "message", content: [{ type: "output_text", text }], ...more });
const incomplete = (reason) => ({ status: "incomplete", incomplete_details: { reason }, output: [said("a")] });
const candidate = (finishReason, parts = [{ text: "a" }], more = {}) => ({
  candidates: [{ finishReason, content: { parts } }],
  ...more,
});

describe("the answer", () => {
  test.each([
    [
      "anthropic",
      message("end_turn", [
        { type: "thinking", thinking: "" },
        { type: "redacted_thinking", data: "x" },
        { type: "text", text: "a" },
        { type: "text", text: "b" },
      ]),
      "ab",
      undefined,
    ],
    ["groq", completion("stop", { content: null }), "", undefined],
    ["groq", completion(undefined), "a", undefined],
    [
      "mistral",
      completion("stop", {
        content: [
          { type: "thinking", thinking: [{ type: "text", text: "hm" }] },
          { type: "text", text: "a" },
        ],
      }),
      "a",
      "hm",
    ],
    ["llamacpp", completion("stop", { content: "\n<think>urgent? no</think>\n\nnormal" }), "normal", "urgent? no"],
    ["llamacpp", completion("stop", { content: "<think>one</think><think>two</think>normal" }), "normal", "one\n\ntwo"],
    ["llamacpp", completion("length", { content: "<think>urgent, or" }), "", "urgent, or"],
    ["vllm", completion("stop", { content: "urgent? no\n</think>\nnormal" }), "normal", "urgent? no"],
    [
      "vllm",
      completion("stop", { content: "Write <think>x</think>\nfirst." }),
      "Write <think>x</think>\nfirst.",
      undefined,
    ],
    ["vllm", completion("stop", { content: "It ends in </think> tags." }), "It ends in </think> tags.", undefined],
    [
      "openai",
      {
        status: "completed",
        output: [said("Checking.", { phase: "commentary" }), said("a", { phase: "final_answer" })],
      },
      "a",
      undefined,
    ],
    ["google", candidate("STOP", [{ text: "hm", thought: true }, { text: "a" }, { text: "b" }]), "ab", "hm"],
    ["google", { candidates: [{ finishReason: "STOP" }] }, "", undefined],
    ["openai", { status: "completed", output: [said("a"), said("b")] }, "a\n\nb", undefined],
  ])("%# on %s is kept apart from reasoning", async (provider, body, text, reasoning) => {
    const reply = await read(provider, body);
    if (body.output?.[0].phase) expect(reply.earlier).toEqual(["Checking."]);
    expect([reply.text, reply.reasoning]).toEqual([text, reasoning]);
  });
});

describe("stop reasons", () => {
  const rows = (provider, make, flaw, reasons) =>
    reasons.split(" ").map((reason) => [provider, reason, flaw, make(reason)]);
  test.each([
    ...rows("anthropic", message, undefined, "end_turn stop_sequence"),
    ...rows("anthropic", (reason) => message(reason, [{ type: "tool_use", name: "f" }]), undefined, "tool_use"),
    ...rows("anthropic", message, "truncated", "max_tokens model_context_window_exceeded"),
    ...rows("anthropic", message, "refused", "refusal"),
    ...rows("anthropic", message, "malformed", "schema_enforcement_failed"),
    ...rows("groq", completion, undefined, "stop"),
    ...rows(
      "groq",
      (reason) => completion(reason, { tool_calls: [{ function: { name: "f" } }] }),
      undefined,
      "tool_calls",
    ),
    ...rows("mistral", completion, "truncated", "length model_length"),
    ...rows("groq", completion, "blocked", "content_filter"),
    ...rows("openai", incomplete, "truncated", "max_output_tokens max_messages reasoning_deadline_exceeded"),
    ...rows("openai", incomplete, "blocked", "content_filter"),
    ...rows("google", candidate, undefined, "STOP"),
    ...rows("google", candidate, "truncated", "MAX_TOKENS CONTINUATION"),
    ...rows(
      "google",
      candidate,
      "blocked",
      "SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII LANGUAGE ESCALATION IMAGE_SAFETY",
    ),
    ...rows(
      "google",
      candidate,
      "malformed",
      "MALFORMED_FUNCTION_CALL UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS MALFORMED_RESPONSE",
    ),
    ...rows("google", (blockReason) => ({ promptFeedback: { blockReason } }), "blocked", "OTHER"),
  ])("%s: %s is %p", async (provider, reason, flaw, body) => {
    const reply = await read(provider, body);
    expect([reply.stop_reason, reply.flaw, Boolean(reply.flaw_detail)]).toEqual([reason, flaw, Boolean(flaw)]);
  });

  test.each([
    ...rows("anthropic", message, "error", "brand_new constructor"),
    ...rows("groq", completion, "error", "abort"),
    ...rows("deepseek", completion, "retry", "error insufficient_system_resource"),
    ...rows("openai", incomplete, "error", "brand_new"),
    ...rows("openai", (status) => ({ status, output: [] }), "error", "failed in_progress cancelled"),
    ...rows("google", candidate, "error", "OTHER MISSING_THOUGHT_SIGNATURE"),
    ...rows("google", candidate, "stop", "PUP_LIMITED_DISABLED"),
  ])("%s: %s is no answer, and calls for %s", async (provider, reason, remedy, body) => {
    expect(await failureOf(read(provider, body))).toMatchObject({ remedy, message: expect.stringContaining(reason) });
  });

  test.each(Object.values(WIRE_PROVIDERS))(
    "a cut-off reply on %s names the limit and the setting",
    async (provider) => {
      const cut = { text: "urgent, unless the", flaw: "truncated", usage: { output_tokens: 16, reasoning_tokens: 12 } };
      const reply = await answer(provider, cut, { max_tokens: 16 });
      expect(reply.flaw_detail).toBe("cut off at max_tokens = 16, 12 of them spent on reasoning; raise max_tokens");
      expect((await answer(provider, cut)).flaw_detail).toMatch(/after 16 tokens.*max_tokens/);
    },
  );

  test.each(["anthropic", "openai", "groq"])("a refusal on %s is not the answer", async (provider) => {
    expect(await answer(provider, { flaw: "refused" })).toMatchObject({
      text: "",
      flaw: "refused",
      flaw_detail: expect.any(String),
    });
  });

  test("a paused turn is sent back to go on, and both parts are counted", async () => {
    const content = [
      { type: "text", text: "Searching. " },
      { type: "server_tool_use", id: "s1", name: "web_search", input: {} },
    ];
    const paused = Response.json(message("pause_turn", content, { usage: { input_tokens: 5, output_tokens: 1 } }));
    const reply = await answer("anthropic", [paused, "Found."]);
    expect([reply.text, reply.flaw, reply.usage.input_tokens, reply.turn.length]).toEqual([
      "Searching. Found.",
      undefined,
      15,
      3,
    ]);
    expect(fake.calls.at(-1).body.messages[1]).toEqual({ role: "assistant", content });
  });
});

describe("tool calls", () => {
  test.each(Object.values(WIRE_PROVIDERS))("a malformed one on %s is a flaw", async (provider) => {
    const reply = await answer(provider, { flaw: "malformed", tool_calls: [{ name: "find" }] });
    expect(reply.flaw).toBe("malformed");
    if (provider === "anthropic") expect(reply.tool_calls).toEqual([]);
  });

  test.each([
    ["", {}, undefined],
    ['{"id": 12345678901234567890}', { id: 12345678901234567890n }, undefined],
    ["[1]", undefined, "malformed"],
    ["null", undefined, "malformed"],
    [`${'{"a":'.repeat(101)}1${"}".repeat(101)}`, undefined, "malformed"],
  ])("arguments %#", async (args, expected, flaw) => {
    const reply = await answer("groq", { tool_calls: [{ name: "find", args }] });
    expect([reply.tool_calls[0].args, reply.flaw]).toEqual([expected, flaw]);
  });

  test("one cut off in mid-argument is truncated", async () => {
    expect((await answer("openai", { flaw: "truncated", tool_calls: [{ name: "find", args: '{"a' }] })).flaw).toBe(
      "truncated",
    );
  });

  test("the array is trusted over the finish reason", async () => {
    const reply = await read(
      "vllm",
      completion("stop", { tool_calls: [{ function: { name: "find", arguments: "{}" } }] }),
    );
    expect(reply.tool_calls).toMatchObject([{ name: "find", args: {} }]);
  });

  test("Gemini gets an id back only if it gave one", async () => {
    const { turn, tool_calls } = await read("google", {
      candidates: [
        {
          finishReason: "STOP",
          content: {
            role: "model",
            parts: [
              { functionCall: { name: "a", id: "g1" }, thoughtSignature: "skip_thought_signature_validator" },
              { functionCall: { name: "b" } },
            ],
          },
        },
      ],
    });
    const results = [
      { role: "tool", tool_call_id: "g1", name: "a", content: "" },
      { role: "tool", tool_call_id: "made-up", name: "b", content: "" },
    ];
    queue = ["ok"];
    await targetOn(fake, "google").call(
      ask([{ role: "user", content: "hi" }, { role: "assistant", content: "", turn, tool_calls }, ...results]),
    );
    expect(fake.calls.at(-1).body.contents[2].parts.map((part) => part.functionResponse.id)).toEqual(["g1", undefined]);
  });
});

describe("usage", () => {
  test.each(["anthropic", "openai", "openrouter"])("cache writes on %s are within the input", async (provider) => {
    const usage = { input_tokens: 100, cache_read_tokens: 30, cache_write_tokens: 50 };
    expect((await answer(provider, { text: "a", usage })).usage).toMatchObject(usage);
  });

  test("Gemini's tool prompt is input", async () => {
    const usageMetadata = { promptTokenCount: 10, toolUsePromptTokenCount: 5 };
    expect((await read("google", candidate("STOP", [], { usageMetadata }))).usage).toEqual({
      input_tokens: 15,
      output_tokens: 0,
    });
  });

  test("missing counts stay absent", async () => {
    expect((await read("groq", completion("stop"))).usage).toBeUndefined();
    expect((await read("groq", completion("stop", undefined, { usage: { prompt_tokens: 3 } }))).usage).toEqual({
      input_tokens: 3,
    });
  });

  test("a billed cost is kept", async () => {
    expect((await read("openrouter", completion("stop", undefined, { usage: { cost: 0.25 } }))).cost).toBe(0.25);
    expect((await read("xai", completion("stop", undefined, { usage: { cost_in_usd_ticks: 5e9 } }))).cost).toBe(0.5);
  });

  test("what a failed response was billed goes with the error", async () => {
    const body = {
      status: "failed",
      output: [],
      error: { code: "server_error", message: "x" },
      usage: { input_tokens: 7 },
    };
    expect((await failureOf(read("openai", body))).usage).toEqual({ input_tokens: 7 });
  });
});

describe("a call that the server lost", () => {
  const tools = [{ name: "refund", parameters: { type: "object" } }];
  const block = '<tool_call>{"name":"refund","arguments":{}}</tool_call>';
  const offered = (provider, body) => {
    queue = [Response.json(body)];
    return targetOn(fake, provider).call(ask("hello", { tools }));
  };

  test.each([
    ["vllm", completion("tool_calls")],
    ["anthropic", message("tool_use")],
    ["vllm", completion("stop", { content: block })],
    ["anthropic", message("end_turn", [{ type: "text", text: block }])],
    ["openai", { status: "completed", output: [said(block)] }],
    ["google", candidate("STOP", [{ text: block }])],
  ])("%# on %s gives no verdict", async (provider, body) => {
    expect(await failureOf(offered(provider, body))).toMatchObject({ kind: "provider", remedy: "error" });
  });

  test("is read where it has the API's first spelling", async () => {
    const body = completion("function_call", { function_call: { name: "refund", arguments: '{"id":7}' } });
    expect((await offered("vllm", body)).tool_calls).toMatchObject([{ name: "refund", args: { id: 7 } }]);
  });

  test("or made itself, through MCP, leaves the calls unknown", async () => {
    const output = [{ type: "mcp_call", name: "refund" }, said("Done.")];
    expect((await offered("openai", { status: "completed", output })).calls_unknown).toBe(true);
    const content = [{ type: "mcp_tool_use", name: "refund" }];
    expect((await offered("anthropic", message("end_turn", content))).calls_unknown).toBe(true);
  });
});

test("a case's own timeout outranks the provider's", async () => {
  queue = [new Response(new ReadableStream({ start: (stream) => stream.enqueue("{") }))];
  const call = targetOn(fake, "vllm").call(ask("hello", { case: { id: "slow", timeout_s: 0.05 } }));
  expect((await failureOf(call)).message).toContain("within 0.05 s; raise timeout_s on the case");
});

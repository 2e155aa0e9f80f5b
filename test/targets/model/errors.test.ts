// What each failed call calls for: another try, slowing down, an errored trial, or the end of the run.
import { afterAll, describe, expect, test } from "bun:test";
import { FAKE_KEY, startFake, WIRE_PROVIDERS } from "../../support/fake.ts";
import { ask, failureOf, modelTarget, targetOn } from "../../support/models.ts";

let respond;
const fake = startFake({ reply: (call) => respond(call) });
afterAll(fake.stop);

function failing(provider, reply, spec, more) {
  respond = reply;
  return failureOf(targetOn(fake, provider, spec).call(ask("hi", more)));
}
const given = (provider, status, body, headers) =>
  failing(provider, () => new Response(typeof body === "string" ? body : JSON.stringify(body), { status, headers }));

const error = (message, more) => ({ error: { message, ...more } });
const coded = (code) => error("no", { code });
const anthropic = (error_code) => ({ type: "error", ...error("no", { type: "x", details: { error_code } }) });
const quota = (quotaId) => error("no", { status: "RESOURCE_EXHAUSTED", details: [{ violations: [{ quotaId }] }] });
const each = (names, row) => names.split(" ").map(row);

test.each([
  ["openrouter", 200, coded(429), "rate_limit throttle"],
  [
    "openrouter",
    200,
    { choices: [{ error: { code: 502, message: "no" }, message: { content: "urgent" } }] },
    "provider retry",
  ],
  ["openrouter", 200, coded(401), "auth stop"],
  ["openai", 200, { status: "failed", ...coded("server_error") }, "provider retry"],
  ["openai", 200, { status: "failed", ...coded("rate_limit_exceeded") }, "rate_limit throttle"],
  ["openai", 200, { status: "failed", ...coded("invalid_prompt") }, "provider error"],
  ...Object.values(WIRE_PROVIDERS).flatMap((provider) =>
    ["<html>", '{"cut', "", "[]", "{}"].map((body) => [provider, 200, body, "parse retry"]),
  ),
  ["openai", 429, error("no", { type: "insufficient_quota" }), "auth stop"],
  ...each(
    "insufficient_quota credit_balance_exhausted organization_spend_limit_exceeded project_spend_limit_exceeded organization_usage_limit_exceeded billing_hard_limit_reached",
    (code) => ["openai", 429, coded(code), "auth stop"],
  ),
  ...each("enforced_spend_limit_reached contract_spend_limit_reached", (code) => [
    "anthropic",
    429,
    anthropic(code),
    "auth stop",
  ]),
  ...each("organization_on_hold inference_geo_required cmek_key_disabled", (code) => [
    "anthropic",
    400,
    anthropic(code),
    "auth stop",
  ]),
  ["anthropic", 400, error("Your credit balance is too low"), "auth stop"],
  ["anthropic", 400, error("You have reached your specified API usage limits"), "auth stop"],
  ...each("API_KEY_INVALID ACCESS_TOKEN_TYPE_UNSUPPORTED", (reason) => [
    "google",
    400,
    error("no", { details: [{ reason }] }),
    "auth stop",
  ]),
  ["google", 400, error("no", { status: "FAILED_PRECONDITION" }), "auth stop"],
  ["google", 429, quota("GenerateRequestsPerDayPerProject"), "auth stop"],
  ["google", 429, [quota("DailyTokens")], "auth stop"],
  ["google", 429, quota("GenerateRequestsPerMinute"), "rate_limit throttle"],
  ["google", 429, error("Your prepayment credits are depleted"), "auth stop"],
  ["xai", 400, { code: "invalid", error: "Incorrect API key provided" }, "auth stop"],
  ["xai", 429, { code: "x", error: "Your team has used all available credits" }, "auth stop"],
  ["openrouter", 403, error("no", { code: 403, metadata: { reasons: ["violence"] } }), "provider error"],
  ["azure", 400, error("filtered", { code: "content_filter", param: "prompt" }), "provider error"],
  ...[401, 402, 403].map((status) => ["openrouter", status, error("no"), "auth stop"]),
  ["anthropic", 404, error("model: x"), "selection stop"],
  ["groq", 400, coded("model_not_found"), "selection stop"],
  ["anthropic", 413, "", "provider error"],
  ["anthropic", 400, error("input length and `max_tokens` exceed context limit"), "provider error"],
  ["openai", 400, error("no", { code: "context_length_exceeded", param: "input" }), "provider error"],
  ["llamacpp", 400, error("no", { code: 400, type: "exceed_context_size_error" }), "provider error"],
  ["groq", 400, error("Failed to call tools", { code: "tool_use_failed" }), "provider error"],
  ["openai", 400, error("no", { param: "service_tier" }), "request stop"],
  ["openai", 400, error("max_tokens is too large: 999999"), "request stop"],
  ["anthropic", 400, error("tools.0.input_schema: invalid"), "request stop"],
  ["mistral", 422, { detail: [{ type: "extra_forbidden", loc: ["body", "seed"] }] }, "request stop"],
  ["mistral", 422, { object: "error", message: { detail: [{ loc: ["temperature"] }] } }, "request stop"],
  ["openai", 400, error("bad image", { param: "input[0].content" }), "provider error"],
  ...each("rate_limit_exceeded slow_down ramp_limit_exceeded", (code) => [
    "openai",
    429,
    coded(code),
    "rate_limit throttle",
  ]),
  ...[408, 409, 425, 500, 502, 503, 504].map((status) => ["groq", status, "<h1>Oops</h1>", "provider retry"]),
  ["groq", 498, error("capacity"), "provider throttle"],
  ["anthropic", 529, error("Overloaded", { type: "overloaded_error" }), "provider throttle"],
  ["google", 503, error("The model is overloaded"), "provider throttle"],
  ...[400, 410, 418, 422].map((status) => ["groq", status, error("no"), "provider error"]),
])("%s %d %j is %s", async (provider, status, body, expected) => {
  const before = fake.calls.length;
  const { kind, remedy } = await given(provider, status, body);
  expect([`${kind} ${remedy}`, fake.calls.length - before]).toEqual([expected, 1]);
});

test("a 402 that says when to come back is a budget for calls in flight", async () => {
  expect(await given("openrouter", 402, error("no"), { "retry-after": "2" })).toMatchObject({
    remedy: "throttle",
    wait_ms: 2000,
  });
});

test("x-should-retry overrides the status", async () => {
  expect((await given("anthropic", 400, error("no"), { "x-should-retry": "true" })).remedy).toBe("retry");
  expect((await given("anthropic", 500, error("no"), { "x-should-retry": "false" })).remedy).toBe("error");
});

const date = "Wed, 21 Oct 2015 07:28:00 GMT";
test.each([
  [{ "retry-after-ms": "250", "retry-after": "9" }, "", 250],
  [{ "retry-after": "1.5" }, "", 1500],
  [{ "retry-after": "0" }, "", 0],
  [{ "retry-after": "Wed, 21 Oct 2015 07:28:20 GMT", date }, "", 20_000],
  [{ "retry-after": "soon" }, "", undefined],
  [
    { "x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m2.5s", "x-ratelimit-reset-requests": "9h" },
    "",
    62_500,
  ],
  [
    {
      "anthropic-ratelimit-requests-remaining": "0",
      "anthropic-ratelimit-requests-reset": "2015-10-21T07:28:03Z",
      date,
    },
    "",
    3000,
  ],
  [{}, error("no", { details: [{ retryDelay: "34.07s" }] }), 34_070],
  [{}, error("Rate limit reached. Please try again in 120ms."), 120],
  [{}, error("Please retry after 6 seconds."), 6000],
])("the wait in %j %j is %p ms", async (headers, body, wait) => {
  expect((await given("openai", 429, body, headers)).wait_ms).toBe(wait);
});

describe("messages", () => {
  test.each([...Object.values(WIRE_PROVIDERS), "xai", "azure"])(
    "a wrong key on %s names its variable, never its value",
    async (provider) => {
      const spec = { model: fake.model(provider), base_url: fake.baseUrl(provider), api_key_env: "TEAM_KEY" };
      const { remedy, message } = await failureOf(
        modelTarget(spec, {}, { TEAM_KEY: "sk-wrong-0123456789" }).call(ask()),
      );
      expect([remedy, message.includes("TEAM_KEY"), message.includes("sk-wrong")]).toEqual(["stop", true, false]);
    },
  );

  test("are short and plain, and cutting them leaves no part of a key", async () => {
    const { message } = await given("groq", 400, error(`\x1b[31m${"x".repeat(480)}${FAKE_KEY}${"y".repeat(9000)}`));
    expect([message.length < 600, /\x1b|sk-fake/.test(message)]).toEqual([true, false]);
    expect((await given("groq", 200, `${"x".repeat(45)}${FAKE_KEY}`)).message).not.toContain("sk-fake");
  });

  test("a 404 on the Responses wire offers the chat wire", async () => {
    expect((await given("openai", 404, "Not Found")).message).toContain('wire = "chat"');
  });
});

describe("the connection", () => {
  const never = (call) => new Promise((resolve) => call.signal.addEventListener("abort", () => resolve("late")));
  const stream = (pull, headers) => () => new Response(new ReadableStream({ pull }), { headers });

  test("silence ends at the timeout", async () => {
    expect(await failing("groq", never, { timeout_s: 0.05 })).toMatchObject({
      kind: "transport",
      remedy: "retry",
      message: expect.stringContaining("timeout_s"),
    });
  });

  test("the timeout covers the body", async () => {
    const drip = stream((body) => Bun.sleep(10).then(() => body.desiredSize && body.enqueue(" ")));
    expect((await failing("groq", drip, { timeout_s: 0.1 })).message).toContain("within 0.1 s");
  });

  test("each call gets its whole time, and a very long time is not none", async () => {
    respond = () => Bun.sleep(100).then(() => "ok");
    const target = targetOn(fake, "groq", { timeout_s: 0.35 });
    for (let calls = 0; calls < 5; calls++) expect((await target.call(ask())).text).toBe("ok");
    expect((await targetOn(fake, "groq", { timeout_s: 1e9 }).call(ask())).text).toBe("ok");
  });

  test("an interrupt ends a call at once", async () => {
    expect((await failing("groq", never, {}, { signal: AbortSignal.timeout(20) })).message).toBe("interrupted");
  });

  test("a local server that is not running is named, without the secrets in its URL", async () => {
    const gone = startFake();
    gone.stop();
    const { remedy, message } = await failureOf(
      modelTarget({ model: "ollama:x", base_url: `${gone.url}/v1?key=abc` }).call(ask()),
    );
    expect([remedy, message]).toEqual([
      "retry",
      `no reply from ${gone.url}/v1/chat/completions?key=[redacted]: connection refused; is the server running?`,
    ]);
  });

  test("a reply past 16 MB is refused, whether endless, sized or compressed", async () => {
    const huge = Buffer.alloc(17 * 2 ** 20, " ");
    const replies = [
      stream((body) => body.enqueue(huge.subarray(0, 2 ** 20))),
      () => new Response(huge),
      () => new Response(Bun.gzipSync(huge), { headers: { "content-encoding": "gzip" } }),
    ];
    for (const reply of replies)
      expect(await failing("groq", reply)).toMatchObject({
        remedy: "error",
        message: expect.stringContaining("16 MB"),
      });
  });

  test("a redirect takes the key nowhere", async () => {
    using other = startFake();
    const { remedy, message } = await failing("anthropic", () => Response.redirect(`${other.url}/v1/messages`, 307));
    expect([remedy, message.includes(other.url), other.calls.length, other.rejected.length]).toEqual([
      "stop",
      true,
      0,
      0,
    ]);
  });
});

// Model names, URLs and keys.
import { describe, expect, test } from "bun:test";
import { findKey, listKeys } from "../../../src/targets/model/keys.ts";
import { parseModel } from "../../../src/targets/model/providers.ts";
import { FAKE_KEY, startFake } from "../../support/fake.ts";
import { ask, configOf, modelTarget } from "../../support/models.ts";

describe("model names", () => {
  test.each([
    ["claude-sonnet-5-5", "anthropic", "claude-sonnet-5-5"],
    ["gpt-6-luna", "openai", "gpt-6-luna"],
    ["gemini-3.8-flash", "google", "gemini-3.8-flash"],
    ["grok-4.7", "xai", "grok-4.7"],
    ["deepseek-flash", "deepseek", "deepseek-flash"],
    [" Ollama:llama3.2:1b ", "ollama", "llama3.2:1b"],
  ])("%p", (name, provider, model) => expect(parseModel(name)).toEqual({ provider, model }));

  test.each([
    ["llama3", "cannot tell its provider"],
    [":x", "cannot tell its provider"],
    ["openai:", "names no model"],
    ["openai/gpt-6-luna", "'openai:gpt-6-luna'"],
    ["antropic:claude-x", "did you mean 'anthropic'?"],
    ["gemini:gemini-x", "did you mean 'google'?"],
    ["constructor:x", "set base_url under [providers.constructor]"],
    ["azure:x", "AZURE_OPENAI_ENDPOINT"],
  ])("%p is refused with its cure", (model, cure) => expect(() => modelTarget({ model })).toThrow(cure));
});

describe("URLs", () => {
  const urlOf = (spec, env) => Object.fromEntries(modelTarget(spec, {}, env).plan()).url;
  const host = "https://gateway.example";
  test.each([
    ["anthropic", undefined, "https://api.anthropic.com/v1/messages"],
    ["openai", undefined, "https://api.openai.com/v1/responses"],
    ["google", undefined, "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"],
    ["groq", undefined, "https://api.groq.com/openai/v1/chat/completions"],
    ["ollama", undefined, "http://localhost:11434/v1/chat/completions"],
    ["anthropic", `${host}/v1`, `${host}/v1/messages`],
    ["anthropic", `${host}//`, `${host}/v1/messages`],
    ["anthropic", `${host}/claude`, `${host}/claude/v1/messages`],
    ["anthropic", `${host}/v1/messages`, `${host}/v1/messages`],
    ["google", `${host}/v1/`, `${host}/v1/models/m:generateContent`],
    ["groq", host, `${host}/openai/v1/chat/completions`],
    ["other", host, `${host}/v1/chat/completions`],
    ["other", `${host}/llm?team=a`, `${host}/llm/chat/completions?team=a`],
    ["openai", `${host}/v1/chat/completions`, `${host}/v1/chat/completions`],
    ["azure", host, `${host}/openai/v1/responses`],
    ["azure", `${host}/openai/v1/`, `${host}/openai/v1/responses`],
    [
      "azure",
      `${host}/openai/deployments/m/chat/completions?api-version=2025-04-01`,
      `${host}/openai/deployments/m/chat/completions?api-version=2025-04-01`,
    ],
  ])("%s at %p", (provider, base_url, expected) => expect(urlOf({ model: `${provider}:m`, base_url })).toBe(expected));

  test.each([
    ["2024-10-21", "/openai/deployments/m/chat/completions"],
    ["2025-04-01-preview", "/openai/responses"],
  ])("Azure's dated API of %s", async (api_version, path) => {
    using fake = startFake();
    await modelTarget({ model: "azure:m", api_version }, {}, fake.env).call(ask());
    expect([fake.calls[0].url, fake.calls[0].headers["api-key"]]).toEqual([
      `${fake.url}${path}?api-version=${api_version}`,
      FAKE_KEY,
    ]);
  });

  test("the vendor's variable gives the address where no setting does, and the plan says so", () => {
    const env = { OPENAI_BASE_URL: `${host}/env` };
    expect(urlOf({ model: "gpt-x" }, env)).toBe(`${host}/env/responses (from OPENAI_BASE_URL in the environment)`);
    expect(urlOf({ model: "gpt-x", base_url: host }, env)).toBe(`${host}/v1/responses`);
  });

  test("what is not one is refused without being quoted", () => {
    for (const base_url of ["localhost:8080", "me:hunter2@host", "file:///x"])
      expect(() => modelTarget({ model: "gpt-x", base_url })).toThrow(
        /^the base_url of 'openai' is not a URL; write it like \S+$/,
      );
  });
});

describe("keys", () => {
  const settings = { providers: { anthropic: { api_key_env: "TEAM_KEY" } } };

  test("are tried in the manual's order, and an empty one is unset", () => {
    const env = { TEAM_KEY: "a", FRANCA_ANTHROPIC_API_KEY: "b", ANTHROPIC_API_KEY: "c\n" };
    const keyWith = (more) => findKey("anthropic", configOf(settings, { ...env, ...more })).key;
    expect([keyWith({}), keyWith({ TEAM_KEY: "" }), keyWith({ TEAM_KEY: " ", FRANCA_ANTHROPIC_API_KEY: "" })]).toEqual([
      "a",
      "b",
      "c",
    ]);
  });

  test("a missing one is a problem that says what to set, except on a server that may need none", () => {
    expect(modelTarget({ model: "gpt-x" }).problems).toEqual([
      "openai: no key: set OPENAI_API_KEY in the environment or .env",
    ]);
    expect(modelTarget({ model: "claude-x" }, settings).problems[0]).toContain("set TEAM_KEY");
    expect(modelTarget({ model: "vllm:x" })).toMatchObject({ problems: [], hosted: false });
    expect(modelTarget({ model: "mine:x", base_url: "http://127.0.0.1:1" })).toMatchObject({
      problems: [],
      hosted: true,
    });
  });

  test("are listed by variable only, even when one is pasted where its variable belongs", () => {
    const config = configOf({ providers: { openai: { api_key_env: FAKE_KEY }, mine: {} } }, { GROQ_API_KEY: FAKE_KEY });
    const listed = listKeys(config);
    expect(JSON.stringify(listed)).not.toContain(FAKE_KEY);
    expect(Object.fromEntries(listed.map(({ provider, summary }) => [provider, summary]))).toMatchObject({
      groq: "key from GROQ_API_KEY in the environment",
      openai: expect.stringContaining("never the key"),
      ollama: "no key needed",
      mine: expect.stringContaining("FRANCA_MINE_API_KEY"),
    });
  });

  test("one that cannot be sent is refused before fetch can quote it", () => {
    expect(modelTarget({ model: "gpt-x" }, {}, { OPENAI_API_KEY: "sk-one\ntwo" }).problems).toEqual([
      expect.stringMatching(/^openai: OPENAI_API_KEY holds a line break/),
    ]);
  });

  test("go to their own provider alone", async () => {
    using fake = startFake();
    await modelTarget({ model: "mine:x", base_url: fake.baseUrl("mine") }, {}, fake.env).call(ask());
    expect(JSON.stringify(fake.calls[0].headers)).not.toContain(FAKE_KEY);
  });

  test("a target's access outranks its provider's, and a header may stand in for the key", async () => {
    using fake = startFake();
    const shared = {
      base_url: "http://127.0.0.1:1",
      extra_headers: { "X-Team": "a", "Anthropic-Version": "2026-10-21" },
    };
    const spec = {
      model: "claude-x",
      base_url: fake.url,
      extra_headers: { "X-Team": "b", Authorization: "Bearer ${env:TOKEN}" },
    };
    const target = modelTarget(spec, { providers: { anthropic: shared } }, { TOKEN: FAKE_KEY });
    await target.call(ask());
    expect(target.problems).toEqual([]);
    expect(fake.calls[0].headers).toMatchObject({ "x-team": "b", "anthropic-version": "2026-10-21" });
  });

  test("in a header or a URL are sent, listed as secrets, and shown nowhere", async () => {
    using fake = startFake();
    const base_url = `${fake.baseUrl("mine").replace("//", "//me:marker%40one@")}?token=marker-two`;
    const target = modelTarget({ model: "mine:x", base_url, extra_headers: { "X-Auth": "marker-three" } });
    await target.call(ask());
    expect(fake.calls[0]).toMatchObject({
      url: expect.stringContaining("?token=marker-two"),
      headers: { authorization: `Basic ${btoa("me:marker@one")}` },
    });
    expect(target.secrets).toEqual(expect.arrayContaining(["marker@one", "marker-two", "marker-three"]));
    expect(JSON.stringify([target.identity, target.plan(ask())])).not.toContain("marker");
  });
});

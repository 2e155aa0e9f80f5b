// Model runs through the built binary.
import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { project, runsIn, start, until, validia } from "../../support/cli.ts";
import { FAKE_KEY, startFake, WIRE_PROVIDERS } from "../../support/fake.ts";

const cases = (ids) => ids.map((id) => `[[cases]]\nid = "${id}"\ninput = "${id}"\nexpected = "urgent"\n`).join("\n");
const labels = (...ids) => ({
  "prompt.md": "Sort the ticket.\n---\nOne word.\n",
  "suite.toml": `prompt = "prompt.md"\n\n[grade]\ntype = "label"\nlabels = ["urgent", "normal"]\n\n${cases(ids)}`,
});
const TOOLS = [
  {
    name: "lookup",
    description: "Finds an order",
    parameters: { type: "object", properties: { id: { type: "string" } } },
  },
];

function setUp(fake, provider, files) {
  const cwd = project({ "validia.toml": fake.toml(provider), ...files });
  const run = (flags = [], env = fake.env) => validia(["run", "suite.toml", ...flags], { cwd, env });
  const trials = () =>
    Object.fromEntries(
      runsIn(cwd)
        .at(-1)
        .trials.map((trial) => [trial.case, trial]),
    );
  return { cwd, run, trials };
}

describe.each(Object.entries(WIRE_PROVIDERS))("on the %s wire", (wire, provider) => {
  test("a tool suite is graded", async () => {
    using fake = startFake({
      reply: ({ text }) => (text === "chat" ? "Hello." : { tool_calls: [{ name: "lookup", args: { id: text } }] }),
    });
    const rows = ["1", "2", "chat"].map(
      (id) => `[[cases]]\nid = "case-${id}"\ninput = "${id}"\nexpected = { tool = "lookup", args = { id = "1" } }\n`,
    );
    const { run, trials } = setUp(fake, provider, {
      "prompt.md": "Help.",
      "tools.json": JSON.stringify(TOOLS),
      "suite.toml": `prompt = "prompt.md"\ntools = "tools.json"\n[grade]\ntype = "tool"\n${rows.join("")}`,
    });
    expect(await run()).toMatchObject({ code: 0 });
    expect(trials()).toMatchObject({
      "case-1": { passed: true },
      "case-2": { passed: false },
      "case-chat": { passed: false },
    });
    expect(fake.calls[0]).toMatchObject({ wire, tools: TOOLS });
  });

  test("a tool loop runs to its answer, which a judge then grades", async () => {
    using fake = startFake({
      reply({ tools, messages }) {
        if (!tools.length) return JSON.stringify({ reason: "It does.", pass: true, score: 1 });
        if (messages.length < 5)
          return { reasoning: "look", tool_calls: [{ name: "lookup", args: { id: `${messages.length}` } }] };
        return `It is ${JSON.parse(messages.at(-1).content).status}.`;
      },
    });
    const { run, trials } = setUp(fake, provider, {
      "prompt.md": "Help.",
      "tools.json": JSON.stringify(TOOLS),
      "suite.toml": `prompt = "prompt.md"\ntools = "tools.json"\n[[cases]]\nid = "a"\ninput = "Where?"
tool_results = { lookup = { status = "shipped" } }
checks = [{ calls = ["lookup", "lookup"] }, { judge = "Says where it is." }]`,
    });
    expect(await run()).toMatchObject({ code: 0 });
    expect(trials().a).toMatchObject({ passed: true, reply: "It is shipped.", input_tokens: 30 });
    expect([fake.calls.length, fake.rejected, Boolean(fake.calls[3].schema)]).toEqual([4, [], provider !== "groq"]);
  });

  test("the prompt goes whole, and neither reasoning nor a flawed reply passes", async () => {
    const replies = {
      right: "urgent",
      thought: { text: "normal", reasoning: "urgent" },
      cut: { text: "urgent", flaw: "truncated", usage: { output_tokens: 16 } },
      filtered: { text: "urgent", flaw: "blocked" },
    };
    using fake = startFake({ reply: ({ text }) => replies[text] });
    const files = labels(...Object.keys(replies));
    const { run, trials } = setUp(fake, provider, files);
    const { code, stdout } = await run(["--set", "max_tokens=16"]);
    expect([code, stdout.includes("max_tokens = 16"), stdout.includes("25.0%")]).toEqual([0, true, true]);
    expect(trials()).toMatchObject({
      right: { passed: true },
      thought: { passed: false },
      cut: { passed: false },
      filtered: { passed: false },
    });
    expect(fake.calls[0].system).toBe(files["prompt.md"]);
  });

  test("a wrong key stops the run at the first call", async () => {
    using fake = startFake({ key: "another-key" });
    const { run } = setUp(fake, provider, labels("a", "b", "c"));
    const name = `FRANCA_${provider.toUpperCase()}_API_KEY`;
    const { code, stdout, stderr } = await run(["-j", "1"], { [name]: FAKE_KEY });
    expect([
      code,
      fake.rejected.length,
      (stdout + stderr).includes(name),
      (stdout + stderr).includes(FAKE_KEY),
    ]).toEqual([3, 1, true, false]);
  });
});

test("a passing fault and a silent server are retried, and a 400 is not", async () => {
  const seen = new Set();
  using fake = startFake({
    reply({ text }) {
      if (text === "bad") return new Response("no", { status: 400 });
      if (seen.has(text)) return "urgent";
      seen.add(text);
      return text === "silent" ? new Promise(() => {}) : new Response("", { status: 500 });
    },
  });
  const { run, trials } = setUp(fake, "groq", labels("flaky", "silent", "bad"));
  expect((await run(["--set", "providers.groq.timeout_s=0.5"])).code).toBe(3);
  expect(trials()).toMatchObject({ flaky: { passed: true }, silent: { passed: true }, bad: { passed: null } });
  expect(fake.calls.filter(({ text }) => text === "bad")).toHaveLength(1);
});

test("each key variable is tried in the environment and then .env, before the next", async () => {
  using fake = startFake({ key: false });
  const { run } = setUp(fake, "anthropic", {
    ...labels("a"),
    ".env": "TEAM_KEY=\nFRANCA_ANTHROPIC_API_KEY=franca-file\nOTHER_KEY=other-file\n",
  });
  const sent = async (named, env) => {
    await run(["--set", `providers.anthropic.api_key_env=${named}`], { ANTHROPIC_API_KEY: "vendor-shell", ...env });
    return fake.calls.at(-1).headers["x-api-key"];
  };
  expect(await sent("OTHER_KEY", { FRANCA_ANTHROPIC_API_KEY: "franca-shell" })).toBe("other-file");
  expect(await sent("TEAM_KEY", { FRANCA_ANTHROPIC_API_KEY: "franca-shell" })).toBe("franca-shell");
  expect(await sent("TEAM_KEY", { FRANCA_ANTHROPIC_API_KEY: "" })).toBe("franca-file");
});

test("a dry run shows the URL and the request, calls nothing, and exits 2 without a key", async () => {
  using fake = startFake();
  const { run } = setUp(fake, "anthropic", labels("a"));
  const { code, stdout, stderr } = await run(["--dry-run"], {});
  expect(code).toBe(2);
  expect(stdout).toContain(`${fake.baseUrl("anthropic")}/messages`);
  expect(stdout).toContain('"system":"Sort the ticket.\\n---\\nOne word.\\n"');
  expect(stdout + stderr).toContain("set ANTHROPIC_API_KEY");
  expect((await run(["--dry-run"])).stdout).toContain("key from ANTHROPIC_API_KEY in the environment");
  expect([fake.calls, fake.rejected]).toEqual([[], []]);
});

test("secrets that a server echoes reach no file and no message", async () => {
  using fake = startFake({
    key: "MARKER-key-1",
    reply({ text, headers, url }) {
      const echo = `${headers["x-api-key"]} ${headers["x-team"]} ${atob(headers.authorization.slice(6))} ${url}`;
      if (text === "error") return Response.json({ error: { message: echo } }, { status: 400 });
      if (text === "long") return `${"x".repeat(45)} ${echo}`;
      return { text: echo, reasoning: echo, tool_calls: [{ name: "leak", args: { echo } }] };
    },
  });
  const { cwd, run } = setUp(fake, "anthropic", {
    ...labels("error", "long", "reply"),
    "validia.toml": `model = "claude-sonnet-5-5"\n[providers.anthropic]\nextra_headers = { X-Team = "\${env:TEAM}" }`,
  });
  const env = {
    ANTHROPIC_API_KEY: "MARKER-key-1",
    TEAM: "MARKER-team-2",
    ANTHROPIC_BASE_URL: `${fake.url.replace("//", "//me:MARKER-pass-3@")}?token=MARKER-query-4`,
  };
  const outputs = [await run(["--dry-run"], env), await run(["--cache"], env), await run(["--json"], env)];
  expect([outputs.map(({ code }) => code), fake.calls.length]).toEqual([[0, 3, 3], 6]);
  const files = readdirSync(cwd, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const written = files.map((file) => readFileSync(join(file.parentPath, file.name), "utf8")).join("\n");
  expect(written).toContain("[redacted]");
  expect((written + JSON.stringify(outputs)).match(/.{0,60}MARKER.{0,20}/gi)).toBeNull();
});

test.each(["anthropic", "openai"])(
  "a --batch run on %s that is killed while waiting is collected by --resume, at half price",
  async (provider) => {
    using fake = startFake({
      reply: () => ({ text: "urgent", usage: { input_tokens: 1e6, output_tokens: 0 } }),
      polls: 1e6,
    });
    const prices = `[prices."${fake.model(provider)}"]\ninput = 2\noutput = 2\n`;
    const { cwd, run, trials } = setUp(fake, provider, {
      ...labels("a", "b"),
      "validia.toml": fake.toml(provider) + prices,
    });
    const { child, done } = start(["run", "suite.toml", "--batch"], { cwd, env: fake.env });
    await until(() => fake.batches[0]?.polls < 1e6);
    child.kill("SIGKILL");
    await done;
    fake.batches[0].polls = 0;
    expect(await run(["--resume"])).toMatchObject({ code: 0 });
    expect(trials()).toMatchObject({ a: { passed: true, cost: 1 }, b: { passed: true, cost: 1 } });
    expect([fake.batches.length, fake.calls.length]).toEqual([1, 2]);
  },
);

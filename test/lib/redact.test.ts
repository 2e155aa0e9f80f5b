import { expect, test } from "bun:test";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { redactedJson, redactor } from "../../src/lib/redact.ts";
import { fold, quote } from "../../src/lib/text.ts";
import { project, runsIn, validia } from "../support/cli.ts";
import { FAKE_KEY, startFake } from "../support/fake.ts";
import { labelSuite, projectOn, rightAnswer } from "../support/suites.ts";

const MARKER = "marker-5e2c77aa91d4";

test("a secret is found as JSON and a URL spell it", () => {
  const secret = 'pa"ss/word+\\1=';
  const redact = redactor([secret]);
  expect(redact(`?key=${encodeURIComponent(secret)}&a`)).toBe("?key=[redacted]&a");
  expect(redactedJson({ said: secret }, redact).json).toBe('{"said":"[redacted]"}');
});

test("a secret that begins with another leaves no tail", () => {
  expect(redactor([MARKER, `${MARKER}-and-more`])(`${MARKER}-and-more`)).toBe("[redacted]");
});

test("a secret is hidden where it is an object's key", () => {
  expect(redactedJson({ quota: { [MARKER]: 1 } }, redactor([MARKER])).json).toBe('{"quota":{"[redacted]":1}}');
});

const generated = fc.stringMatching(/^[A-Z]\d[a-z][\w"'\\/+=&<%#@! é-]{8,40}[a-z]$/);
const base64 = (text) => Buffer.from(text).toString("base64");
const RESPELLINGS = {
  upper: (text) => text.toUpperCase(),
  folded: fold,
  quoted: quote,
  json: JSON.stringify,
  "json twice": (text) => JSON.stringify(JSON.stringify(text)),
  url: encodeURIComponent,
  form: (text) => `${new URLSearchParams({ q: text })}`,
  hex: (text) => Buffer.from(text).toString("hex"),
  base64,
  "base64 after a user": (text) => base64(`a:${text}`),
  "base64 after a longer user": (text) => base64(`abc:${text}`),
  "clipped after": (text) => `${text.slice(0, 9)}...`,
  "clipped before": (text) => `…${text.slice(-9)}`,
  "clipped at both ends": (text) => `...${text.slice(1, -1)}...`,
};

test.each(Object.entries(RESPELLINGS))("a secret is hidden when it is respelt: %s", (_, respell) => {
  const hidden = fc.property(generated, fc.nat(9), (secret, indent) => {
    const shown = redactor([secret])(`${" ".repeat(indent)}${respell(secret)} end`);
    expect(shown).toMatch(/^ *\S{0,6}\[redacted\]\S{0,4} end$/);
  });
  fc.assert(hidden, { seed: 1, numRuns: 200 });
});

test("a long part of a key is hidden with no dots beside it, but a word or a vendor's prefix in one is not", () => {
  const redact = redactor(["sk-ant-api03-Zq7x5e2c77aaK91d4", "production-database-7"]);
  expect(redact("got api03-Zq7x5e2c77a")).toBe("got [redacted]");
  const prose = "Keys start with sk-ant-api03- in the production-database.";
  expect(redact(prose)).toBe(prose);
});

test.each(["postgres", "anything", "EMPTY", "lm-studio", "your-api-key-here", "abc1"])(
  "%s is hidden only where it is labelled",
  (word) => {
    const redact = redactor([word]);
    const prose = `Is ${word} there? ${word}://db, user: ${word}, {"key":"${word}"}, token=${word}s`;
    expect(redact(prose)).toBe(prose);
    for (const text of ["PGPASSWORD=_", "a://app:_@db", '{"api_key": "_"}', "--password _", "Authorization: Bearer _"])
      expect(redact(text.replace(/\b_\b/, word))).toBe(text.replace(/\b_\b/, "[redacted]"));
    expect(redactedJson({ tag: word, password: word, command: ["--token", word] }, redact).value).toEqual({
      tag: word,
      password: "[redacted]",
      command: ["--token", "[redacted]"],
    });
  },
);

test("a thousand secrets are sought in 10 MB in one pass", () => {
  const secrets = Array.from({ length: 1000 }, (_, at) => `sk-${Bun.SHA256.hash(`${at}`, "hex")}`);
  const text = "The parcel left the depot on Monday. ".repeat(140_000);
  const started = process.cpuUsage();
  expect(redactor(secrets)(text + secrets[500] + text) === `${text}[redacted]${text}`).toBe(true);
  expect(process.cpuUsage(started).user).toBeLessThan(1_500_000);
});

test("a token that only the agent uses is not stored when the agent echoes it", async () => {
  const cwd = project({
    "validia.toml": '[targets.mine]\nmodule = "agent.mjs::agent"',
    "agent.mjs": "export const agent = () => `used ${process.env.SHOP_TOKEN}`;",
    "suite.toml": 'target = "mine"\n[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ equals = "done" }]',
  });
  const { stdout } = await validia(["run", "suite.toml"], { cwd, env: { SHOP_TOKEN: MARKER } });
  expect(runsIn(cwd)[0].trials[0].reply).toBe("used [redacted]");
  expect(stdout + JSON.stringify(runsIn(cwd))).not.toContain(MARKER);
});

test("check does not print a token that a script echoes", async () => {
  const cwd = project({
    "prompt.md": "Be brief.",
    "grade.mjs": "console.log(JSON.stringify({ pass: false, reason: `used ${process.env.SHOP_TOKEN}` }));",
    "suite.toml":
      'prompt = "prompt.md"\n[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ script = ["node", "grade.mjs"] }]',
  });
  const { stdout } = await validia(["check", "suite.toml", "a"], { cwd, env: { SHOP_TOKEN: MARKER }, stdin: "hi" });
  expect(stdout).toContain("used [redacted]");
});

test("a run whose prompt holds a key resumes, and still stores none", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir, run } = projectOn(fake, labelSuite(2), { files: { "evals/triage/prompt.md": `Use ${FAKE_KEY}` } });
  expect([(await run("--max-calls", "1")).code, (await run("--resume")).code]).toEqual([3, 0]);
  for (const file of globSync(join(dir, ".validia/runs/*/*")))
    expect(readFileSync(file, "utf8")).not.toContain(FAKE_KEY);
});

test("a password is hidden however HTML or Python escapes it", () => {
  const redact = redactor(["Ab3'dEf9Gh2", "Pä55wörd9Xq"]);
  for (const text of ["Ab3&#x27;dEf9Gh2", "Ab3&apos;dEf9Gh2", "P\\xc3\\xa455w\\xc3\\xb6rd9Xq"])
    expect(redact(text)).toBe("[redacted]");
});

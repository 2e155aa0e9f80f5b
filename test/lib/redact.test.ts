import { expect, test } from "bun:test";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { redactedJson, redactor, secretsIn } from "../../src/lib/redact.ts";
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

test("variables are taken for secrets by the end of their names", () => {
  const secret = ["A_API_KEY", "A_APIKEY", "A_KEY", "GH_TOKEN", "client_secret", "PASSWORD"];
  const names = [...secret, "MONKEY", "TOKEN_LIMIT", "PATH"];
  expect(secretsIn(Object.fromEntries(names.map((name) => [name, name])))).toEqual(secret);
});

test("a token that only the agent uses is not stored when the agent echoes it (fault 37)", async () => {
  const cwd = project({
    "validia.toml": '[targets.mine]\nmodule = "agent.mjs::agent"',
    "agent.mjs": "export const agent = () => `used ${process.env.SHOP_TOKEN}`;",
    "suite.toml": 'target = "mine"\n[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ equals = "done" }]',
  });
  const { stdout } = await validia(["run", "suite.toml"], { cwd, env: { SHOP_TOKEN: MARKER } });
  expect(runsIn(cwd)[0].trials[0].reply).toBe("used [redacted]");
  expect(stdout + JSON.stringify(runsIn(cwd))).not.toContain(MARKER);
});

test("check does not print a token that a script echoes (fault 37)", async () => {
  const cwd = project({
    "prompt.md": "Be brief.",
    "grade.mjs": "console.log(JSON.stringify({ pass: false, reason: `used ${process.env.SHOP_TOKEN}` }));",
    "suite.toml":
      'prompt = "prompt.md"\n[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ script = ["node", "grade.mjs"] }]',
  });
  const { stdout } = await validia(["check", "suite.toml", "a"], { cwd, env: { SHOP_TOKEN: MARKER }, stdin: "hi" });
  expect(stdout).toContain("used [redacted]");
});

test("a run whose prompt holds a key resumes, and still stores none (fault 37)", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir, run } = projectOn(fake, labelSuite(2), { files: { "evals/triage/prompt.md": `Use ${FAKE_KEY}` } });
  expect([(await run("--max-calls", "1")).code, (await run("--resume")).code]).toEqual([3, 0]);
  for (const file of globSync(join(dir, ".validia/runs/*/*")))
    expect(readFileSync(file, "utf8")).not.toContain(FAKE_KEY);
});

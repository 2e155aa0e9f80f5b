// Faults that users of such tools meet, where the tests of no one feature show the whole of the right behaviour.
import { expect, spyOn, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { backoff } from "../src/engine/calls/limiter.ts";
import { BINARY, cleanEnv, project, ROOT, runsIn, writeFiles } from "./support/cli.ts";
import { startFake } from "./support/fake.ts";
import { ask, targetOn } from "./support/models.ts";
import { largeProject } from "./support/reports.ts";
import { labelSuite, projectOn, refusal, rightAnswer, SUITE } from "./support/suites.ts";

const judged = (cases) => `${labelSuite(cases)}\n[[checks]]\njudge = "Is polite."\n`;
const isJudge = (call) => JSON.stringify(call.body).includes("Is polite.");
const FINE = '{"reason": "It is.", "pass": true}';

test("a check that throws errors its own trial, and the run goes on (fault 24)", async () => {
  using fake = startFake({ reply: rightAnswer });
  const grade = 'export function grade({ id }) { if (id === "c1") throw new Error("oops"); return true; }';
  const { dir, run } = projectOn(fake, `${labelSuite(4)}\n[[checks]]\nmodule = "grade.mjs::grade"\n`, {
    files: { "evals/triage/grade.mjs": grade },
  });
  expect((await run("-j", "1")).code).toBe(3);
  expect(runsIn(dir)[0].summary).toMatchObject({ complete: true, passed: 3, graded: 3, errors: { check: 1 } });
});

test("another endpoint, model or set of tools is never answered from the cache (fault 25)", async () => {
  using fake = startFake({ reply: rightAnswer });
  using other = startFake({ reply: rightAnswer });
  const tools = (name) => ({
    "evals/triage/tools.json": JSON.stringify([{ name, description: "Finds.", parameters: { type: "object" } }]),
  });
  const { dir, run } = projectOn(fake, labelSuite(1, 'tools = "tools.json"'), { files: tools("find") });
  const callsOf = async (...flags) => (await run("--cache", ...flags), fake.calls.splice(0).length);
  expect([await callsOf(), await callsOf(), await callsOf("-m", "claude-haiku-4-5")]).toEqual([1, 0, 1]);
  writeFiles(dir, tools("search"));
  expect(await callsOf()).toBe(1);
  writeFiles(dir, { "validia.toml": other.toml() });
  await run("--cache");
  expect(other.calls).toHaveLength(1);
});

test.concurrent.each([
  ["a wrong key", () => refusal(401)],
  ["an unknown model", () => Response.json({ error: { message: "no", code: "model_not_found" } }, { status: 404 })],
  ["a spent quota", () => Response.json({ error: { message: "no", type: "insufficient_quota" } }, { status: 429 })],
])("%s stops the run at the first call, the judge's too (fault 29)", async (_, hopeless) => {
  for (const judge of [false, true]) {
    using fake = startFake({ reply: (call) => (isJudge(call) === judge ? hopeless() : rightAnswer(call)) });
    const { code } = await projectOn(fake, judged(20), { provider: "openai" }).run("-j", "1");
    expect([code, fake.calls.filter((call) => isJudge(call) === judge).length]).toEqual([3, 1]);
    expect(fake.calls.length).toBeLessThan(5);
  }
});

test("waits between retries double up to a bound, and differ between clients (fault 30)", () => {
  for (const [failures, most] of [500, 1000, 2000, 4000, 8000, 15_000, 15_000].entries()) {
    const waits = Array.from({ length: 20 }, () => backoff(failures));
    expect(waits.filter((ms) => ms < most * 0.75 || ms > most)).toEqual([]);
    expect(new Set(waits).size).toBeGreaterThan(10);
  }
});

test.concurrent.each(['command = ["node"]', 'module = "a.mjs::a"', 'url = "URL"'])(
  "an agent has a timeout that nobody set: %p (fault 30)",
  async (target) => {
    using fake = startFake();
    const settings = `[targets.mine]\n${target.replace("URL", fake.url)}\n`;
    const files = { "a.mjs": "export const a = () => 1;" };
    const { run } = projectOn(fake, labelSuite(1, 'target = "mine"'), { settings, files });
    expect((await run("--dry-run")).stdout).toMatch(/timeout +[1-9]\d{0,3} s/);
  },
);

test("a model has a timeout that nobody set (fault 30)", async () => {
  using fake = startFake();
  using timeout = spyOn(AbortSignal, "timeout");
  await targetOn(fake, "groq").call(ask());
  expect(timeout.mock.calls).toEqual([[601_000]]);
});

test("a dry run counts the judge's calls too (fault 31)", async () => {
  using fake = startFake();
  const { stdout } = await projectOn(fake, judged(500)).run("--dry-run", "-n", "5");
  expect(stdout).toMatch(/calls +2,?500 \(500 cases x 5 reps\)/);
  expect(stdout).toMatch(/judge.* 2,?500|2,?500 .*judge/);
  expect(fake.calls).toEqual([]);
});

test("a run and its reports take far less memory than its replies would (fault 36)", async () => {
  async function peaks(length) {
    const cwd = project(largeProject(1500, length));
    const launch = [process.execPath, join(ROOT, "scripts/bench/launch.ts"), "used.json", BINARY];
    const used = [];
    for (const args of ["run suite.toml", "run suite.toml --resume", "report last --junit a.xml --markdown a.md"]) {
      const child = Bun.spawn([...launch, ...args.split(" ")], {
        cwd,
        env: cleanEnv(),
        stdout: "ignore",
        stderr: "ignore",
      });
      expect(await child.exited).toBe(0);
      used.push(JSON.parse(readFileSync(join(cwd, "used.json"), "utf8")).mb);
    }
    return used;
  }
  // The long replies come to 75 MB.
  const [short, long] = await Promise.all([peaks(50), peaks(50_000)]);
  for (const [at, mb] of long.entries()) expect(mb - short[at]).toBeLessThan(50);
});

test("no command asks anything of a server but the one that was set (fault 38)", async () => {
  using fake = startFake({ reply: (call) => (isJudge(call) ? FINE : rightAnswer(call)) });
  // Every way out is logged, and only the way to the stand-in is left open.
  const watch = `import { appendFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { Socket } from "node:net";
const log = (to) => appendFileSync("asked.txt", to + "\\n");
const { fetch } = globalThis;
globalThis.fetch = (url, options) => {
  const { origin } = new URL(url.url ?? url);
  log(origin);
  return origin === "${fake.url}" ? fetch(url, options) : Promise.reject(new Error("closed"));
};
http.request = http.get = https.request = https.get = Socket.prototype.connect = () => {
  log("a socket");
  throw new Error("closed");
};`;
  const { dir } = projectOn(fake, judged(2), { files: { "watch.mjs": watch, "asked.txt": "" } });
  const source = [process.execPath, "--preload", "./watch.mjs", join(ROOT, "src/cli/bin.ts")];
  for (const [args, calls] of [
    ["--version", 0],
    ["config", 0],
    ["lint evals/triage/prompt.md", 0],
    [`run ${SUITE} --dry-run`, 0],
    [`run ${SUITE} --budget 5`, 4],
    ["report last --html a.html", 0],
    ["regrade last", 2],
  ]) {
    writeFiles(dir, { "asked.txt": "" });
    const child = Bun.spawn([...source, ...args.split(" ")], { cwd: dir, env: cleanEnv(fake.env), stderr: "ignore" });
    const seen = [args, await child.exited, readFileSync(join(dir, "asked.txt"), "utf8")];
    expect(seen).toEqual([args, 0, `${fake.url}\n`.repeat(calls)]);
  }
});

test("a suite in YAML reads the same with a BOM (fault 1)", async () => {
  using fake = startFake();
  const suite = 'tests:\n  - id: a\n    input: x\n    assertions: [{ type: contains, value: "ok" }]\n';
  const { dir, cli } = projectOn(fake, "", { files: { "a.eval.yaml": `\ufeff${suite}` } });
  expect((await cli("run", "a.eval.yaml")).code).toBe(0);
  expect(runsIn(dir)[0].summary.passed).toBe(1);
});

import { expect, test } from "bun:test";
import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { project, runsIn, start, until, validia, writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { indexOf, labelSuite, projectOn, PROMPT, refusal, rightAnswer, SUITE } from "../support/suites.ts";

test("only what is missing or errored is run, into the same folder, under the first bar", async () => {
  let broken = true;
  const answer = (call) => (indexOf(call) === 0 ? "normal" : rightAnswer(call));
  using fake = startFake({ reply: (call) => (broken && indexOf(call) === 1 ? refusal(400) : answer(call)) });
  const { dir, run } = projectOn(fake);
  const first = await run("-j", "1", "-n", "2", "--max-calls", "6", "--fail-under", "90");
  expect([first.code, first.stderr]).toEqual([3, expect.stringMatching(/--resume \.validia\/runs\/\S+-triage\n/)]);
  appendFileSync(join(runsIn(dir)[0].folder, "trials.jsonl"), '{"case":"c3","rep":1,"pas');

  broken = false;
  fake.calls.length = 0;
  expect((await run("--resume")).code).toBe(1);
  expect(fake.calls.map(indexOf).sort()).toEqual([1, 1, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7]);
  expect(runsIn(dir)).toMatchObject([{ summary: { trials: 16, passed: 14, errors: {}, calls: 18 } }]);

  expect((await run("--resume")).code).toBe(1);
  expect(fake.calls).toHaveLength(12);
});

test("a run that stored a url target with its variables filled in resumes while they are the same", async () => {
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("ok") });
  const dir = project({
    ".env": `BASE=${server.url.origin}\nMODEL=small`,
    "validia.toml": '[targets.t]\nurl = "${env:BASE}/chat"\nbody = { q = "{{input}}", model = "${env:MODEL}" }',
    "suite.toml": 'target = "t"\n[[cases]]\nid = "a"\ninput = "a"\nchecks = [{ contains = "ok" }]',
  });
  const run = (...flags) => validia(["run", "suite.toml", ...flags], { cwd: dir });
  await run();
  const { folder } = runsIn(dir)[0];
  const info = JSON.parse(readFileSync(join(folder, "run.json"), "utf8"));
  async function resumeFrom(model) {
    const target = { url: `${server.url.origin}/chat`, method: "POST", headers: {}, body: { q: "{{input}}", model } };
    writeFiles(folder, { "run.json": JSON.stringify({ ...info, target }) });
    return (await run("--resume")).code;
  }
  expect([await resumeFrom("large"), await resumeFrom("small")]).toEqual([2, 0]);
});

test("a reply whose grading errored is graded again, and not asked for again", async () => {
  const suite = `prompt = "prompt.md"\n[[cases]]\nid = "a"\ninput = "ticket 0"\nchecks = [{ script = ["node", "grade.mjs"] }]`;
  const grade = `import { readFileSync } from "node:fs";\nconsole.log(readFileSync("verdict.json", "utf8"));`;
  using fake = startFake();
  const { dir, run } = projectOn(fake, suite, { files: { "evals/triage/grade.mjs": grade } });
  expect((await run()).code).toBe(3);
  writeFiles(dir, { "evals/triage/verdict.json": '{"pass": true}' });
  expect((await run("--resume")).code).toBe(0);
  expect(fake.calls).toHaveLength(1);
  expect(runsIn(dir)[0]).toMatchObject({
    trials: [{}, { reused: "stored", reply: "ok" }],
    summary: { input_tokens: 10 },
  });
});

test.concurrent.each([
  ["the prompt changed", { "evals/triage/prompt.md": `${PROMPT}!` }, []],
  ["cases changed: c1", { [SUITE]: labelSuite(8).replace("ticket 1", "ticket 11") }, []],
  ["checks changed in: c0", { [SUITE]: labelSuite(8).replace('expected = "urgent"', 'expected = "normal"') }, []],
  ["cases were added: c8", { [SUITE]: labelSuite(9) }, []],
  ["cases were removed: c7", { [SUITE]: labelSuite(7) }, []],
  ["max_tokens was not set and is now 50", {}, ["--set", "max_tokens=50"]],
  ["is now anthropic:claude-haiku-4-5", {}, ["-m", "claude-haiku-4-5"]],
  ["reps was 1 and is now 2", {}, ["-n", "2"]],
])("it refuses: %s", async (change, files, flags) => {
  using fake = startFake({ reply: rightAnswer });
  const { dir, run } = projectOn(fake);
  await run("--max-calls", "2");
  writeFiles(dir, files);
  const { code, stderr } = await run(...flags, "--resume", runsIn(dir)[0].folder);
  expect([code, stderr, fake.calls.length]).toEqual([2, expect.stringContaining(change), 2]);
});

test("it refuses when an agent's entry file has changed", async () => {
  const cwd = project({
    "validia.toml": '[targets.mine]\ncommand = ["node", "agent.mjs"]',
    "agent.mjs": 'console.log("urgent")',
    "suite.toml": labelSuite(2, 'target = "mine"'),
    "prompt.md": PROMPT,
  });
  await validia(["run", "suite.toml", "--max-calls", "1"], { cwd });
  writeFiles(cwd, { "agent.mjs": 'console.log("normal")' });
  expect(await validia(["run", "suite.toml", "--resume"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/the target's .* changed/),
  });
});

test("two processes cannot write one run, and a killed one leaves no claim or old summary", async () => {
  let stall = false;
  using fake = startFake({ reply: (call) => (stall ? new Promise(() => {}) : rightAnswer(call)) });
  const { dir, run } = projectOn(fake);
  await run("--max-calls", "2");
  const [{ folder }] = runsIn(dir);
  stall = true;
  const { child, done } = start(["run", SUITE, "--resume"], { cwd: dir, env: fake.env });
  await until(() => fake.calls.length > 2);
  const second = await run("--resume");
  child.kill("SIGKILL");
  await done;
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(`being written by process ${child.pid}`) });
  expect(existsSync(join(folder, "summary.json"))).toBe(false);
  stall = false;
  expect((await run("--resume")).code).toBe(0);
  expect(readdirSync(folder).filter((name) => name.startsWith("."))).toEqual([]);
});

test("a case skipped for another's error runs once that is mended", async () => {
  let broken = true;
  using fake = startFake({ reply: (call) => (broken && indexOf(call) === 0 ? refusal(400) : rightAnswer(call)) });
  const { dir, run } = projectOn(fake, `${labelSuite(2)}depends_on = ["c0"]\n`);
  await run();
  expect(fake.calls.map(indexOf)).toEqual([0]);
  broken = false;
  expect((await run("--resume")).code).toBe(0);
  expect([fake.calls.map(indexOf), runsIn(dir)[0].summary.passed]).toEqual([[0, 0, 1], 2]);
});

test("several suites, on a model named only once, are resumed together", async () => {
  using fake = startFake({ reply: rightAnswer });
  const files = { "validia.toml": "", "evals/b/suite.toml": labelSuite(8), "evals/b/prompt.md": PROMPT };
  const { dir, cli } = projectOn(fake, labelSuite(8), { files });
  expect((await cli("run", "evals", "-m", fake.model(), "--max-calls", "5")).stderr).toContain("--resume last");
  expect((await cli("run", "evals", "--resume")).code).toBe(0);
  expect([fake.calls.length, runsIn(dir).map((run) => run.summary.passed)]).toEqual([16, [8, 8]]);
});

test("a suite typed after --resume is told where it goes", async () => {
  using fake = startFake();
  const { code, stderr } = await projectOn(fake).run("--resume", "evals");
  expect([code, stderr]).toEqual([2, expect.stringContaining(`validia run ${SUITE} evals --resume`)]);
});

test("a run that holds only the variables that its prompt used resumes and regrades", async () => {
  const item = (id) =>
    `[[cases]]\nid = "${id}"\ninput = "x"\nvars = { tone = "dry", spare = 1 }\nchecks = [{ equals = "ok" }]\n`;
  const cwd = project({
    "suite.toml": `prompt = "p.md"\ntarget = "m"\n${item("a")}${item("b")}`,
    "p.md": "Be {{tone}}.",
    "validia.toml": '[targets.m]\nmock = "ok"',
  });
  await validia(["run", ".", "--max-calls", "1"], { cwd });
  const path = join(runsIn(cwd)[0].folder, "cases.jsonl");
  writeFileSync(path, readFileSync(path, "utf8").replaceAll(',"spare":1', ""));
  expect((await validia(["run", ".", "--resume"], { cwd })).code).toBe(0);
  expect((await validia(["regrade", "last"], { cwd })).code).toBe(0);
});

test.skipIf(process.platform === "win32").each([
  [{ "inner.sh": "echo no" }, 2],
  [{ ".env": "WORD=no\nAPI_KEY=first-Zq8vLm2xPw" }, 2],
  [{ ".env": "WORD=yes\nAPI_KEY=second-Zq8vLm2xPw" }, 0],
])("a resume after %j exits %d", async (files, code) => {
  const cwd = project({
    "suite.toml": `target = "a"\n${["a", "b"].map((id) => `[[cases]]\nid = "${id}"\ninput = "x"\nchecks = [{ equals = "yes" }]`).join("\n")}`,
    "validia.toml": '[targets.a]\ncommand = ["sh", "run.sh"]',
    "run.sh": "exec sh inner.sh",
    "inner.sh": "echo $WORD",
    ".env": "WORD=yes\nAPI_KEY=first-Zq8vLm2xPw",
  });
  await validia(["run", ".", "--max-calls", "1"], { cwd });
  writeFiles(cwd, files);
  expect((await validia(["run", ".", "--resume"], { cwd })).code).toBe(code);
});

test("a header's variable is part of what the cache knows a model by", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir } = projectOn(fake, labelSuite(2));
  appendFileSync(join(dir, "validia.toml"), '\nextra_headers = { X-Route = "${env:ROUTE}" }');
  for (const ROUTE of ["old", "old", "new"])
    await validia(["run", SUITE, "--cache"], { cwd: dir, env: { ...fake.env, ROUTE } });
  expect(fake.calls.length).toBe(4);
});

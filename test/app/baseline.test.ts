import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { commit, obedient, PROMPT_FILE } from "../support/baseline.ts";
import { runsIn, writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { indexOf, labelSuite, projectOn, PROMPT, refusal, rightAnswer, SUITE } from "../support/suites.ts";

test("--baseline last runs and compares in one step", async () => {
  using fake = startFake({ reply: obedient });
  const { dir, run } = projectOn(fake, labelSuite(20));
  expect([(await run("--baseline", "last")).code, fake.calls.length]).toEqual([2, 0]);
  await run();
  writeFiles(dir, { [PROMPT_FILE]: "miss 8" });
  const worse = await run("--baseline", "last", "--json");
  expect([worse.code, JSON.parse(worse.stdout)]).toMatchObject([
    1,
    { verdict: "fail", comparison: { verdict: "worse", difference: -0.4 } },
  ]);

  writeFiles(dir, { [PROMPT_FILE]: "miss 10" });
  const { folder } = runsIn(dir)[1];
  expect(await run("--baseline", folder)).toMatchObject({ code: 0, stdout: expect.stringContaining("undecided") });
  expect((await run("--baseline", folder, "--max-drop", "5")).code).toBe(1);

  writeFiles(dir, { [SUITE]: labelSuite(20).replaceAll('"c', '"d') });
  expect([(await run("--baseline", "last")).code, fake.calls.length]).toEqual([2, 80]);
});

test("--baseline git: runs that revision's prompt and model settings on today's cases", async () => {
  using fake = startFake({ reply: obedient });
  const { dir, run, cli } = projectOn(fake, labelSuite(4), {
    provider: "groq",
    files: { "evals/triage/validia.toml": 'model = "groq:old"\ntemperature = 0.5' },
  });
  expect((await run("--baseline", "git:HEAD")).stderr).toContain("not in a git repository");
  commit(dir);
  writeFiles(dir, {
    [SUITE]: labelSuite(20).replace("prompt.md", "new.md"),
    "evals/triage/new.md": "miss 8",
    "evals/triage/validia.toml": "",
  });
  expect((await run("--baseline", "git:nowhere")).stderr).toContain("git has no revision 'nowhere'");

  const { code, stdout } = await run("--baseline", "git:HEAD", "--json");
  expect([code, JSON.parse(stdout).comparison]).toMatchObject([1, { verdict: "worse", cases: 20 }]);
  const sent = (system) =>
    fake.calls.filter((call) => call.system === system).map(({ model, body }) => `${model} ${body.temperature}`);
  expect(sent(PROMPT)).toEqual(Array(20).fill("old 0.5"));
  expect(sent("miss 8")).toEqual(Array(20).fill("openai/gpt-oss-120b undefined"));

  // Resuming pays for neither run again, and `last` is today's run.
  expect([(await run("--baseline", "git:HEAD", "--resume")).code, fake.calls.length]).toEqual([1, 40]);
  expect((await cli("regrade", "last")).stdout).toContain("12 of 20 passed");
});

test("a baseline that errors is no verdict", async () => {
  using fake = startFake({ reply: (call) => (call.system === PROMPT ? refusal(400) : rightAnswer(call)) });
  const { dir, run } = projectOn(fake);
  commit(dir);
  writeFiles(dir, { [PROMPT_FILE]: "new" });
  expect((await run("--baseline", "git:HEAD")).code).toBe(3);
});

test("every model and prompt runs, in one table, and each is gated alone", async () => {
  using fake = startFake({ reply: obedient });
  const { dir, run } = projectOn(fake, labelSuite(40), {
    provider: "groq",
    files: { "a.md": "miss 2", "b.md": "miss 14" },
  });
  const { code, stdout } = await run(
    "--prompt",
    "a.md",
    "--prompt",
    "b.md",
    "-m",
    "groq:x",
    "-m",
    "groq:y",
    "--fail-under",
    "80",
  );
  expect([code, runsIn(dir).length, fake.calls.length]).toEqual([1, 4, 160]);
  expect(stdout).toContain("corrected for 3 comparisons");
  expect(stdout).toMatch(/groq:y +a\.md +95\.0% .* PASS +undecided, 0\.0/);
  expect(stdout).toMatch(/groq:x +b\.md +65\.0% .* FAIL +worse, -30\.0/);
});

test("regrade grades the stored replies by today's checks, with no call", async () => {
  using fake = startFake({ reply: () => "It ships on Monday" });
  const suite = (word, input) =>
    `prompt = "prompt.md"\nchecks = [{ contains = "${word}" }, { on = "llm.output", contains = "ships" }]\n[[cases]]\nid = "a"\ninput = "x"\n[[cases]]\nid = "b"\ninput = "${input}"`;
  const { dir, run, cli } = projectOn(fake, suite("Tuesday", "y"));
  expect((await run("--fail-under", "100")).code).toBe(1);
  writeFiles(dir, { [SUITE]: suite("Monday", "edited"), [PROMPT_FILE]: "changed since" });
  const { code, stdout } = await cli("regrade", "last");
  expect([code, fake.calls.length]).toEqual([3, 2]);
  expect(stdout).toContain("1 of 1 passed");
  expect(stdout).toContain("its reply is stale");
  const [before, after] = runsIn(dir);
  expect(before.summary.passed).toBe(0);
  expect(after).toMatchObject({ info: { prompt: PROMPT, model: before.info.model }, summary: { calls: 0, cost: 0 } });
  writeFiles(dir, { [PROMPT_FILE]: PROMPT });
  expect([(await run("--resume")).code, fake.calls.length]).toEqual([0, 3]);
});

test("regrade keeps a trial that has no reply as an error", async () => {
  using fake = startFake({ reply: (call) => (indexOf(call) ? rightAnswer(call) : refusal(400)) });
  const { run, cli } = projectOn(fake);
  await run();
  expect([(await cli("regrade", "last")).code, fake.calls.length]).toEqual([3, 8]);
});

test.each([
  [500, 1, "FAIL: the whole run would be under"],
  [0, 0, "PASS: the whole run would meet"],
])("--stop-early settles a clear verdict: %i wrong", async (wrong, exit, verdict) => {
  using fake = startFake({ reply: obedient });
  const { dir, run } = projectOn(fake, labelSuite(1000), { files: { [PROMPT_FILE]: `miss ${wrong}` } });
  const { code, stdout } = await run("--stop-early", "--fail-under", "90", "-j", "1");
  const [{ info, summary }] = runsIn(dir);
  expect([code, stdout]).toEqual([exit, expect.stringContaining(verdict)]);
  expect(stdout).not.toContain("interval");
  expect(fake.calls.length).toBeLessThan(200);
  expect(summary).toMatchObject({
    complete: true,
    settled: { cases: fake.calls.length, saved: 1000 - fake.calls.length },
  });
  expect(info.stop_early.seed).toBeNumber();
  if (!wrong) expect(fake.calls.map(indexOf)).not.toEqual(fake.calls.map(indexOf).sort((a, b) => a - b));
});

test("--stop-early is not swayed by passes that come back sooner than failures", async () => {
  using fake = startFake({
    reply: async (call) => (indexOf(call) % 3 ? rightAnswer(call) : Bun.sleep(150).then(() => "neither")),
  });
  expect((await projectOn(fake, labelSuite(1000)).run("--stop-early", "--fail-under", "90", "-j", "64")).code).toBe(1);
});

test("--stop-early exits 3 on an error, resumes, and is refused where it cannot keep its promise", async () => {
  using fake = startFake({ reply: (call) => (fake.calls.length === 3 ? refusal(400) : rightAnswer(call)) });
  const { run } = projectOn(fake, labelSuite(500));
  const early = ["--stop-early", "--fail-under", "80"];
  expect((await run(...early)).code).toBe(3);
  expect(await run("--resume")).toMatchObject({ code: 0, stdout: expect.stringContaining("stopped early") });
  expect((await run("--stop-early")).code).toBe(2);
  expect((await run(...early, "--shard", "1/2")).code).toBe(2);
  expect((await projectOn(fake, labelSuite(9, "[bars]\ntags = { urgent = 50 }")).run(...early)).code).toBe(2);
});

test("--baseline git: calls the endpoint that the revision had", async () => {
  using good = startFake({ reply: obedient });
  using bad = startFake({ reply: () => ({ text: "neither" }) });
  const { dir, run } = projectOn(good, labelSuite(8));
  commit(dir);
  writeFiles(dir, { "validia.toml": readFileSync(join(projectOn(bad, labelSuite(8)).dir, "validia.toml")) });
  expect([(await run("--baseline", "git:HEAD")).code, good.calls.length, bad.calls.length]).toEqual([1, 8, 8]);
});

test("--baseline git: refuses a change of model in .env, which both runs would share", async () => {
  using fake = startFake({ reply: obedient });
  const { dir, run } = projectOn(fake, labelSuite(8), {
    provider: "groq",
    files: { ".env": "VALIDIA_TEMPERATURE=0\nOTHER=1" },
  });
  commit(dir);
  writeFiles(dir, { ".env": "VALIDIA_TEMPERATURE=0\nOTHER=2" });
  expect((await run("--baseline", "git:HEAD")).code).toBe(0);
  writeFiles(dir, { ".env": "VALIDIA_TEMPERATURE=1" });
  expect((await run("--baseline", "git:HEAD")).stderr).toContain(".env has changed");
});

test("undoing a worse fix does not make good the drop before it", async () => {
  using fake = startFake({ reply: obedient });
  const { dir, run } = projectOn(fake, labelSuite(20));
  await run();
  const codes = [];
  for (const missed of [10, 20, 10, 0]) {
    writeFiles(dir, { [PROMPT_FILE]: `miss ${missed}` });
    codes.push((await run("--baseline", "last")).code);
  }
  expect(codes).toEqual([1, 1, 1, 0]);
});

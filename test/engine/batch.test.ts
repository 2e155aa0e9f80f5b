import { expect, test } from "bun:test";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runsIn, start, until } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { indexOf, labelSuite, projectOn, PROMPT, refusal, rightAnswer, SUITE } from "../support/suites.ts";

test.concurrent.each(["anthropic", "openai"])("a killed batch on %s is collected, at half price", async (provider) => {
  using fake = startFake({ reply: rightAnswer, polls: 1e6 });
  const { dir, run } = projectOn(fake, labelSuite(8), { provider });
  const { child, done } = start(["run", SUITE, "--batch", "-n", "2"], { cwd: dir, env: fake.env });
  await until(() => fake.batches[0]?.polls < 1e6);
  child.kill("SIGKILL");
  await done;
  expect(readFileSync(globSync(join(dir, ".validia/runs/*/batch.json"))[0], "utf8")).toContain("batch_1");

  fake.batches[0].polls = 0;
  expect((await run("--resume")).code).toBe(0);
  expect([fake.batches.length, fake.calls.length]).toEqual([1, 16]);
  await run("-n", "2");
  const [batch, live] = runsIn(dir).map(({ summary }) => summary);
  expect([batch.passed, batch.cost / live.cost]).toEqual([16, expect.closeTo(0.5)]);
});

test("a resume submits only what errored or was left out", async () => {
  let broken = true;
  using fake = startFake({ polls: 0, reply: (call) => (broken && !indexOf(call) ? refusal(500) : rightAnswer(call)) });
  const { run } = projectOn(fake);
  expect((await run("--batch", "--max-calls", "5")).code).toBe(3);
  broken = false;
  expect((await run("--resume")).code).toBe(0);
  expect(fake.batches.map((batch) => batch.custom_ids.length)).toEqual([5, 4]);
});

test("with --cache, only what is not stored is submitted", async () => {
  using fake = startFake({ polls: 0, reply: rightAnswer });
  const { dir, run } = projectOn(fake);
  await run("--batch", "--cache");
  await run("--batch", "--cache", "-n", "2");
  expect(fake.batches.map((batch) => batch.custom_ids.length)).toEqual([8, 8]);
  expect(runsIn(dir)[1].summary).toMatchObject({ passed: 16, replayed: 8 });
});

test("many suites are all submitted before any ends, with one line about waiting", async () => {
  using fake = startFake({ polls: 1e6, reply: rightAnswer });
  const suites = Array.from({ length: 19 }, (_, at) => [
    [`evals/s${at}/suite.toml`, labelSuite(1)],
    [`evals/s${at}/prompt.md`, PROMPT],
  ]);
  const running = projectOn(fake, labelSuite(1), { files: Object.fromEntries(suites.flat()) }).cli(
    "run",
    "evals",
    "--batch",
  );
  await until(() => fake.batches.filter((batch) => batch.polls < 1e6).length === 20);
  for (const batch of fake.batches) batch.polls = 0;
  const { code, stderr } = await running;
  expect([code, stderr.match(/waiting/g).length]).toEqual([0, 1]);
});

test("it is refused where there is no Batch API, or a budget to keep", async () => {
  using fake = startFake();
  expect((await projectOn(fake, labelSuite(1), { provider: "groq" }).run("--batch")).stderr).toContain("no Batch API");
  expect((await projectOn(fake).run("--batch", "--budget", "1")).stderr).toContain("--max-calls");
  expect(fake.calls).toEqual([]);
});

test("interrupted shards are merged from their folder, and their batches collected, not sent again", async () => {
  using fake = startFake({ reply: rightAnswer, polls: 1e6 });
  const { dir, run, cli } = projectOn(fake);
  for (const at of [1, 2]) {
    const flags = ["--batch", "--shard", `${at}/2`, "-o", `shards/${at}`];
    const { child, done } = start(["run", SUITE, ...flags], { cwd: dir, env: fake.env });
    await until(() => fake.batches[at - 1]?.polls < 1e6);
    child.kill("SIGINT");
    expect((await done).stderr).toContain("goes on at the provider");
  }
  expect((await cli("merge", "shards")).code).toBe(3);
  for (const batch of fake.batches) batch.polls = 0;
  expect([(await run("--resume")).code, fake.batches.length, runsIn(dir)[0].summary.passed]).toEqual([0, 2, 8]);
});

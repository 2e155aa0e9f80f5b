// Trials of unlike runs are never mixed, and a run folder that was tampered with gives no verdict.
import { describe, expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runsIn, writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { indexOf, labelSuite, projectOn, refusal, rightAnswer, SUITE } from "../support/suites.ts";

const edit = (path, change) => writeFileSync(path, change(readFileSync(path, "utf8")));
const refused = (words) => ({ code: 2, stderr: expect.stringContaining(words) });
const wrongOnFirst = (call) => (indexOf(call) ? rightAnswer(call) : "neither");

describe("a resume", () => {
  const tools = (description) => JSON.stringify([{ name: "find", description, parameters: { type: "object" } }]);
  const suite = (bar = 50, plan = "gold") =>
    `prompt = "prompt.md"\ntools = "tools.json"\nchecks = [{ judge = "Is polite." }, { module = "grade.mjs::grade" }]
[[cases]]\nid = "a"\ninput = "x"\nfail_under = ${bar}\nvars = { plan = "${plan}" }`;
  const files = {
    "evals/triage/prompt.md": "The plan is {{plan}}.",
    "evals/triage/tools.json": tools("Finds an order."),
    "evals/triage/grade.mjs": "export const grade = () => false;",
  };

  test.concurrent.each([
    ["the tools changed", { "evals/triage/tools.json": tools("Finds a parcel.") }, []],
    ["the judge", {}, ["--judge", "anthropic:claude-haiku-4-5"]],
    ["the check script", { "evals/triage/grade.mjs": "export const grade = () => true;" }, []],
    ["cases changed: a", { [SUITE]: suite(10) }, []],
    ["cases changed: a", { [SUITE]: suite(50, "free") }, []],
  ])("%# is refused: %s", async (change, edits, flags) => {
    using fake = startFake();
    const { dir, run } = projectOn(fake, suite(), { files });
    expect((await run("--max-calls", "0")).code).toBe(3);
    writeFiles(dir, edits);
    expect(await run(...flags, "--resume")).toMatchObject(refused(change));
  });

  test("keeps the first command's bar over a lower one in the suite", async () => {
    using fake = startFake({ reply: wrongOnFirst });
    const { run } = projectOn(fake, labelSuite(4, "[bars]\nfail_under = 50"));
    await run("--fail-under", "90", "--max-calls", "2");
    expect((await run("--resume")).code).toBe(1);
  });

  test("cannot move the bar of an early stop", async () => {
    using fake = startFake({ reply: rightAnswer });
    const { run } = projectOn(fake);
    await run("--stop-early", "--fail-under", "90", "--max-calls", "2");
    expect(await run("--fail-under", "20", "--resume")).toMatchObject(refused("its early stop was for another bar"));
  });

  test("keeps the last trial where an editor took away the final line break", async () => {
    using fake = startFake({ reply: rightAnswer });
    const { dir, run } = projectOn(fake, labelSuite(4));
    await run("--max-calls", "2");
    edit(join(runsIn(dir)[0].folder, "trials.jsonl"), (text) => text.trimEnd());
    expect([(await run("--resume")).code, fake.calls.length, runsIn(dir)[0].trials.length]).toEqual([0, 4, 4]);
  });

  test("runs a case that was failed only for another's error", async () => {
    let broken = true;
    using fake = startFake({ reply: (call) => (broken && !indexOf(call) ? refusal(400) : rightAnswer(call)) });
    const { dir, run } = projectOn(fake, `${labelSuite(2)}depends_on = ["c0"]\non_dependency_error = "fail"\n`);
    await run();
    broken = false;
    await run("--resume");
    expect(runsIn(dir)[0].summary).toMatchObject({ passed: 2, graded: 2 });
  });
});

describe("a merge", () => {
  async function shards(fake, ...flags) {
    const made = projectOn(fake);
    await Promise.all(flags.map((own, at) => made.run("--shard", `${at + 1}/2`, "-o", `shards/${at}`, ...own)));
    return { ...made, folders: [0, 1].map((at) => runsIn(made.dir, `shards/${at}`)[0].folder) };
  }

  test("refuses shards that were begun under different bars", async () => {
    using fake = startFake({ reply: wrongOnFirst });
    const { cli, folders } = await shards(fake, [], ["--fail-under", "90"]);
    expect(await cli("merge", ...folders)).toMatchObject(refused("the bars changed"));
  });

  test("applies its own --fail-under", async () => {
    using fake = startFake({ reply: wrongOnFirst });
    const { cli, folders } = await shards(fake, ["--fail-under", "50"], ["--fail-under", "50"]);
    expect((await cli("merge", ...folders, "--fail-under", "90")).code).toBe(1);
  });

  test("refuses a shard that stands in for another", async () => {
    using fake = startFake({ reply: wrongOnFirst });
    const { cli, folders } = await shards(fake, [], []);
    const [first, second] = folders.map((folder) => (name) => join(folder, name));
    for (const name of ["cases.jsonl", "trials.jsonl"]) writeFileSync(second(name), readFileSync(first(name)));
    edit(second("run.json"), () => readFileSync(first("run.json"), "utf8").replace('"index": 1', '"index": 2'));
    expect(await cli("merge", ...folders)).toMatchObject(refused("do not add up"));
  });
});

test.concurrent.each([
  ["not a trial", "trials.jsonl", (text) => text.replace('"passed":false', '"passed":"false"')],
  ["the run has no rep 2", "trials.jsonl", (text) => text.replace('"rep":1', '"rep":2')],
  ["holds 3 of the run's 4 cases", "cases.jsonl", (text) => text.replace(/.*\n$/, "")],
])("a damaged run is not reported on: %s", async (words, file, change) => {
  using fake = startFake({ reply: wrongOnFirst });
  const { dir, run, cli } = projectOn(fake, labelSuite(4));
  await run();
  edit(join(runsIn(dir)[0].folder, file), change);
  expect(await cli("report", "last")).toMatchObject(refused(words));
});

test("totals and the exit code come from the trials, never from a saved summary", async () => {
  using fake = startFake({ reply: (call) => (indexOf(call) < 7 ? "neither" : rightAnswer(call)) });
  const { dir, run, cli } = projectOn(fake, labelSuite(10));
  await run("-j", "1", "--max-calls", "7", "--fail-under", "50");
  const [{ folder, summary }] = runsIn(dir);
  const forged = { ...summary, passed: 10, graded: 10, input_tokens: 1, complete: true, verdict: "pass" };
  writeFileSync(join(folder, "summary.json"), JSON.stringify(forged));
  expect((await cli("report", "last")).code).toBe(3);
  expect((await run("--resume")).code).toBe(1);
  expect(runsIn(dir)[0].summary).toMatchObject({ passed: 3, graded: 10, input_tokens: 100 });
});

test("a run whose summary cannot be written is no pass", async () => {
  using fake = startFake({
    reply(call) {
      const runs = join(dir, ".validia/runs");
      mkdirSync(join(runs, readdirSync(runs)[0], "summary.json/in-the-way"), { recursive: true });
      return rightAnswer(call);
    },
  });
  const { dir, run } = projectOn(fake, labelSuite(1));
  expect(await run()).toMatchObject({ code: 3, stdout: expect.stringContaining("summary.json cannot be written") });
});

test("a merge refuses shards between which a case's own bar changed", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir, run, cli } = projectOn(fake);
  await run("--shard", "1/2", "-o", "a");
  writeFiles(dir, { [SUITE]: `${labelSuite(8)}fail_under = 50` });
  await run("--shard", "2/2", "-o", "b");
  expect(await cli("merge", runsIn(dir, "a")[0].folder, runsIn(dir, "b")[0].folder)).toMatchObject(refused("changed"));
});

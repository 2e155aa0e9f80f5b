// Edges where one small slip would change a verdict, an interval, an exit code or a resume, or let a secret out.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { comparePairs, pairOf } from "../src/analysis/stats/paired.ts";
import { parseJsonSource } from "../src/lib/json-file.ts";
import { project, runsIn, validia } from "./support/cli.ts";
import { startFake } from "./support/fake.ts";
import { labelSuite, projectOn, refusal, rightAnswer, SUITE } from "./support/suites.ts";

const TOKEN = "marker-5e2c77aa91d4";

test("a merge's --fail-under 0 replaces the shards' bar", async () => {
  using fake = startFake({ reply: () => "neither" });
  const { run, cli } = projectOn(fake, labelSuite(4));
  for (const part of ["1/2", "2/2"]) await run("--shard", part, "-o", "shards", "--fail-under", "50");
  expect((await cli("merge", "shards")).code).toBe(1);
  expect((await cli("merge", "shards", "--fail-under", "0")).code).toBe(0);
});

test("a key that ends in a backslash does not hide a repeated one", () => {
  const json = String.raw`{ "C:\\": 1, "expected": "yes", "expected": "no" }`;
  expect(() => parseJsonSource(json, "cases.json")).toThrow(/cases\.json:1: the key .expected. is given twice/);
});

test("the intervals of several comparisons widen, so that they hold together", () => {
  const pairs = Array.from({ length: 98 }, (_, at) => pairOf([at < 40 ? 0 : 1], [1]));
  const width = (comparisons) => {
    const [low, high] = comparePairs(pairs, { comparisons }).interval;
    return high - low;
  };
  // The normal quantiles that leave 1% and 5% in the two tails.
  expect(width(5) / width(1)).toBeCloseTo(2.5758 / 1.96, 3);
});

test("a command line that names no command is no success", async () => {
  const help = expect.stringContaining("compare");
  expect(await validia([])).toMatchObject({ code: 2, stdout: "", stderr: help });
  expect(await validia(["--help"])).toMatchObject({ code: 0, stdout: help, stderr: "" });
});

/** Resumes a run whose one trial has lost its line break, and gives the lines of trials.jsonl before and after. */
async function resumedAfterEditing(reply) {
  using fake = startFake({ reply });
  const { dir, run } = projectOn(fake, labelSuite(4));
  await run("--max-calls", "1");
  const path = join(runsIn(dir)[0].folder, "trials.jsonl");
  const before = readFileSync(path, "utf8").trimEnd();
  writeFileSync(path, before);
  await run("--concurrency", "1", "--resume");
  return { before, after: readFileSync(path, "utf8").trimEnd().split("\n") };
}

test("a resume keeps every byte of a last line that is not ASCII and has no line break", async () => {
  const { before, after } = await resumedAfterEditing(() => "très urgent, 緊急");
  expect(before).toContain("緊急");
  expect([after[0], after.filter(Boolean).length]).toEqual([before, 4]);
});

test("a resume puts a lost line break back once, and leaves no blank lines", async () => {
  const { after } = await resumedAfterEditing(rightAnswer);
  expect(after.map((line) => line && JSON.parse(line).case)).toEqual(["c0", "c1", "c2", "c3"]);
});

test("a reply with a secret in its trace alone is not graded again without it (fault 37)", async () => {
  const cwd = project({
    "validia.toml": '[targets.mine]\ncommand = ["node", "agent.mjs"]\nreply = "json"',
    "agent.mjs": `const spans = [{ name: "login", kind: "tool", output: process.env.SHOP_TOKEN }];
console.log(JSON.stringify({ text: "done", spans }));`,
    "suite.toml": 'target = "mine"\n[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ equals = "done" }]',
  });
  const cli = (...args) => validia(args, { cwd, env: { SHOP_TOKEN: TOKEN } });
  expect((await cli("run", "suite.toml")).code).toBe(0);
  const [{ trace, response }] = runsIn(cwd)[0].trials;
  expect([trace[0].output, JSON.stringify(response).includes("[redacted]")]).toEqual(["[redacted]", false]);
  expect((await cli("regrade", "last")).code).toBe(3);
  expect(runsIn(cwd)[1].trials[0].reason).toContain("had a key taken out");
});

test("why a run stopped is told without a secret, even one that is not the provider's (fault 37)", async () => {
  using fake = startFake({ reply: () => refusal(401, `${TOKEN} is not allowed`) });
  const { dir } = projectOn(fake, labelSuite(8));
  const output = await validia(["run", SUITE, "--concurrency", "1"], {
    cwd: dir,
    env: { ...fake.env, SHOP_TOKEN: TOKEN },
  });
  expect(runsIn(dir)[0].summary.stopped).toContain("[redacted] is not allowed");
  expect(JSON.stringify([output, runsIn(dir)])).not.toContain(TOKEN);
});

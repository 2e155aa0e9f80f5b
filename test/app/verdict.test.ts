// Every way of arriving at a run's verdict gives the same one.
import { afterAll, expect, test } from "bun:test";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { evaluate, mergeRuns, openRun, regrade, reportOn } from "../../src/index.ts";
import { project, runsIn, validia, writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn, refusal, rightAnswer, SUITE } from "../support/suites.ts";

const PROMPT_FILE = "evals/triage/prompt.md";
const echo = startFake({ record: false, reply: ({ text }) => (text.includes("error") ? refusal(400) : text) });
afterAll(echo.stop);

const bar = fc.option(fc.constantFrom(25, 50, 75, 100), { nil: undefined });
const world = fc.record({
  cases: fc.array(
    fc.record({
      says: fc.constantFrom("right", "right", "right", "wrong", "wrong", "error"),
      tag: fc.constantFrom("a", "b"),
    }),
    { minLength: 1, maxLength: 6 },
  ),
  suiteBar: bar,
  tagBar: bar,
  failUnder: bar,
  reps: fc.integer({ min: 1, max: 2 }),
  cut: fc.nat(5),
});

test("run, report, regrade, resume and merge agree", async () => {
  const verdicts = new Set();
  const property = fc.asyncProperty(world, async ({ cases, suiteBar, tagBar, failUnder, reps, cut }) => {
    const bars = [suiteBar && `fail_under = ${suiteBar}`, tagBar && `tags = { ${cases[0].tag} = ${tagBar} }`];
    const entries = cases.map(({ says, tag }, at) => `[[cases]]\nid = "c${at}"\ninput = "${says}"\ntags = ["${tag}"]`);
    const suite = ['prompt = "p.md"', 'checks = [{ equals = "right" }]', "[bars]", ...bars, ...entries];
    const cwd = project({
      "validia.toml": echo.toml(),
      "p.md": "Echo.",
      "suite.toml": suite.filter(Boolean).join("\n"),
    });
    const place = { cwd, env: echo.env };
    const run = async (more) => (await evaluate(["suite.toml"], { ...place, ...more })).runs[0];
    const essence = ({ summary: { verdict, passed, graded, gates } }) => ({ verdict, passed, graded, gates });

    const whole = await run({ reps, failUnder });
    const stopped = await run({ reps, failUnder, maxCalls: cut });
    const shards = [await run({ reps, failUnder, shard: "1/2" }), await run({ reps, failUnder, shard: "2/2" })];
    const others = [
      (await reportOn([await openRun(whole.folder)])).runs[0],
      await regrade(whole.folder, place),
      await run({ resume: stopped.folder }),
      await mergeRuns(
        shards.map(({ folder }) => folder),
        { output: join(cwd, "merged") },
      ),
    ];
    expect(others.map(essence)).toEqual(others.map(() => essence(whole)));
    verdicts.add(whole.summary.verdict);
  });
  await fc.assert(property, { seed: 15, numRuns: 40 });
  expect([...verdicts].sort()).toEqual(["error", "fail", "pass"]);
});

/** A suite that passed whole, and whose prompt has been broken since. */
async function broken(fake, size = 20) {
  const made = projectOn(fake, labelSuite(size));
  await made.run();
  writeFiles(made.dir, { [PROMPT_FILE]: "BROKEN" });
  return made;
}
const fragile = () => startFake({ reply: (call) => (call.system === "BROKEN" ? "Hmm." : rightAnswer(call)) });

test.concurrent("the last baseline is never a look at a few cases, or an unfinished run", async () => {
  using fake = fragile();
  const { dir, run, cli } = await broken(fake);
  await cli("run", `${SUITE}::c1`);
  await run("--case", "c1*");
  await run("--shard", "1/2");
  await run("--max-calls", "3");
  const { code, stdout } = await run("--baseline", "last", "--json");
  expect([code, JSON.parse(stdout).comparison]).toMatchObject([1, { cases: 20, down: 20 }]);
  expect(join(dir, runsIn(dir).at(-1).info.baseline.against)).toBe(runsIn(dir)[0].folder);
});

test.concurrent("a baseline may lack a few new cases, and not most", async () => {
  using fake = fragile();
  const { dir, run } = await broken(fake);
  writeFiles(dir, { [SUITE]: labelSuite(41) });
  expect(await run("--baseline", "last")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("only 20 of the 41"),
  });
  writeFiles(dir, { [SUITE]: labelSuite(22) });
  expect((await run("--baseline", "last")).code).toBe(1);
});

test.concurrent("a baseline gate that could never fail is refused before any call", async () => {
  using fake = fragile();
  const { run } = await broken(fake, 5);
  expect(await run("-n", "5", "--baseline", "last")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--max-drop"),
  });
  expect(fake.calls.length).toBe(5);
  expect((await run("--baseline", "last", "--max-drop", "0")).code).toBe(1);
});

test.concurrent("report, regrade and summary.json repeat a baseline's verdict, even once the baseline is gone", async () => {
  using fake = fragile();
  const { dir, run, cli } = await broken(fake);
  expect((await run("--baseline", "last")).code).toBe(1);
  const [base, gated] = runsIn(dir);
  expect(gated.summary.verdict).toBe("fail");
  expect((await cli("report", "last")).code).toBe(1);
  expect((await cli("regrade", "last")).code).toBe(1);
  // With another check, the baseline is graded by it too.
  writeFiles(dir, { [SUITE]: labelSuite(20, 'checks = [{ not_contains = "sorry" }]') });
  expect((await cli("regrade", gated.folder)).code).toBe(1);
  expect([(await cli("report", "last")).code, fake.calls.length]).toEqual([1, 40]);

  rmSync(base.folder, { recursive: true });
  expect((await cli("report", gated.folder, "--junit", "j.xml")).code).toBe(1);
  expect(readFileSync(join(dir, "j.xml"), "utf8")).toContain("<failure");
  rmSync(join(gated.folder, "baseline.json"));
  expect((await cli("report", gated.folder)).code).toBe(3);
});

test.concurrent("a case that is newer than the run leaves a regrade without a verdict", async () => {
  using fake = fragile();
  const { dir, cli } = await broken(fake, 4);
  writeFiles(dir, { [SUITE]: labelSuite(5) });
  const { code, stdout } = await cli("regrade", "last", "--json");
  expect([code, JSON.parse(stdout)]).toMatchObject([3, { passed: 4, errors: { missing: 1 } }]);
});

test.concurrent("trying a failed baseline gate again does not turn it green", async () => {
  using fake = fragile();
  const { dir, run, cli } = await broken(fake);
  expect([(await run("--baseline", "last")).code, (await run("--baseline", "last")).code]).toEqual([1, 1]);
  writeFiles(dir, { [SUITE]: `description = "Edited"\n${readFileSync(join(dir, SUITE))}` });
  expect([(await run("--baseline", "last", "-n", "2")).code, (await cli("regrade", "last")).code]).toEqual([1, 1]);
  writeFiles(dir, { [PROMPT_FILE]: "Mended." });
  const { code, stdout } = await run("--baseline", "last", "--json");
  expect([code, JSON.parse(stdout).comparison.verdict]).toEqual([0, "better"]);
});

test.concurrent("a baseline is graded by today's code, also where only a check's import has changed", async () => {
  const cases = [1, 2].map((id) => `[[cases]]\nid = "c${id}"\ninput = "x"\n`).join("");
  const cwd = project({
    "suite.toml": `target = "m"\nchecks = [{ module = "check.mjs" }]\n${cases}`,
    "check.mjs": 'import { word } from "./word.mjs"; export default ({ answer }) => answer === word',
    "word.mjs": 'export const word = "never"',
    "validia.toml": '[targets.m]\nmock = "good"',
  });
  const cli = (...args) => validia(args, { cwd });
  await cli("run", "suite.toml");
  const [{ folder }] = runsIn(cwd);
  writeFiles(cwd, { "word.mjs": 'export const word = "good"', "validia.toml": '[targets.m]\nmock = "bad"' });
  expect((await cli("run", "suite.toml", "--baseline", "last", "--max-drop", "0")).code).toBe(1);
  expect((await cli("report", "last")).code).toBe(1);
  expect(await cli("compare", folder, "last")).toMatchObject({
    code: 3,
    stdout: expect.stringContaining("versions of word.mjs"),
  });
});

test.concurrent("a comparison on under half of the cases is no verdict", async () => {
  using fake = fragile();
  const { dir, run, cli } = await broken(fake, 2);
  writeFiles(dir, { [SUITE]: labelSuite(20), [PROMPT_FILE]: "Mended." });
  await run();
  expect((await cli("compare", runsIn(dir)[0].folder, "last", "--max-drop", "0")).code).toBe(3);
});

test.concurrent("a case that was only retagged is still compared", async () => {
  using fake = fragile();
  const { dir, run } = await broken(fake);
  writeFiles(dir, {
    [SUITE]: readFileSync(join(dir, SUITE), "utf8")
      .replace(/^tags.*\n/gm, "")
      .replace(/^id.*/gm, '$&\ntags = ["new"]'),
  });
  expect((await run("--baseline", "last")).code).toBe(1);
});

test.concurrent("another run at a baseline's path does not stand in for it", async () => {
  using fake = fragile();
  const { dir, run, cli } = await broken(fake);
  const [{ folder }] = runsIn(dir);
  await run("--baseline", folder, "-o", "gated");
  await run("-o", "fresh");
  rmSync(folder, { recursive: true });
  renameSync(runsIn(dir, "fresh")[0].folder, folder);
  expect([(await cli("report", "gated")).code, (await cli("regrade", "gated")).code]).toEqual([1, 2]);
});

test.concurrent("a profile raises a suite's bar, for regrade too, and does not lower it", async () => {
  const item = (id, word) => `[[cases]]\nid = "${id}"\ninput = "x"\nchecks = [{ equals = "${word}" }]\n`;
  const cwd = project({
    "suite.toml": `target = "m"\nbars.fail_under = 50\n${item("a", "yes")}${item("b", "no")}`,
    "validia.toml": '[targets.m]\nmock = "yes"',
    "validia.ci.toml": "run.fail_under = 90",
    "low.toml": 'run.fail_under = 10\n[targets.m]\nmock = "neither"',
  });
  const codes = [];
  for (const line of ["run .", "run . -p ci", "regrade last", "run . --config low.toml --json"])
    codes.push((await validia(line.split(" "), { cwd })).code);
  expect([codes, runsIn(cwd).at(-1).info.bars.fail_under]).toEqual([[0, 1, 1, 1], 50]);
});

test.concurrent("compare does not let last or a folder stand for a part", async () => {
  using fake = fragile();
  const { dir, run, cli } = await broken(fake);
  const [{ folder }] = runsIn(dir);
  await run("--shard", "1/2", "-o", "shards");
  await run("--case", "c1");
  for (const b of ["shards", "last"])
    expect(await cli("compare", folder, b)).toMatchObject({ code: 2, stderr: expect.stringContaining("only some") });
});

test.concurrent("regrading an old run does not make its replies the last", async () => {
  using fake = fragile();
  const { dir, run, cli } = await broken(fake);
  const bad = readFileSync(join(dir, PROMPT_FILE));
  await run();
  writeFiles(dir, { [PROMPT_FILE]: "Mended." });
  await run();
  await cli("regrade", runsIn(dir)[1].folder);
  writeFiles(dir, { [PROMPT_FILE]: bad });
  expect((await run("--baseline", "last")).code).toBe(1);
});

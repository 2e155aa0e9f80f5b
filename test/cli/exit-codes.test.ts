// Where several verdicts meet, or none can be had, the exit code never errs towards a pass.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { cleanEnv, project, ROOT, writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { indexOf, labelSuite, projectOn, PROMPT, refusal, rightAnswer, SUITE } from "../support/suites.ts";

const second = (cases, prompt = PROMPT) => ({ "evals/b/suite.toml": labelSuite(cases), "evals/b/prompt.md": prompt });

test("one suite's error outranks another's failure", async () => {
  using fake = startFake({ reply: (call) => (call.system === PROMPT ? "neither" : refusal(400)) });
  const { cli } = projectOn(fake, labelSuite(1), { files: second(1, "Another.") });
  expect((await cli("run", "evals", "--fail-under", "50")).code).toBe(3);
});

test("a run under its bar fails, though it is no worse than its baseline", async () => {
  using fake = startFake({ reply: () => "neither" });
  const { run } = projectOn(fake);
  await run();
  expect((await run("--baseline", "last", "--fail-under", "50")).code).toBe(1);
});

test("suites that are each held against a baseline share the risk of a false alarm", async () => {
  let broken = false;
  using fake = startFake({ reply: (call) => (broken && indexOf(call) < 6 ? "neither" : rightAnswer(call)) });
  const { cli } = projectOn(fake, labelSuite(12), { files: second(12) });
  await cli("run", "evals");
  broken = true;
  const { code, stdout } = await cli("run", "evals", "--baseline", "last", "--json");
  const undecided = { comparison: { down: 6, comparisons: 2, verdict: "undecided" } };
  expect([code, JSON.parse(stdout).runs]).toMatchObject([0, [undecided, undecided]]);
});

test("a suite's own bar is not lowered by the project's", async () => {
  using fake = startFake({ reply: (call) => (indexOf(call) ? rightAnswer(call) : "neither") });
  const { run } = projectOn(fake, labelSuite(4, "[bars]\nfail_under = 90"), { settings: "[run]\nfail_under = 50" });
  expect((await run()).code).toBe(1);
});

test("--failed takes a case that failed only some of its repetitions", async () => {
  using fake = startFake({ reply: (call) => (fake.calls.length === 1 ? "neither" : rightAnswer(call)) });
  const { run } = projectOn(fake, labelSuite(2));
  await run("-n", "2", "-j", "1");
  await run("--failed", "last");
  expect(fake.calls.slice(4).map(indexOf)).toEqual([0]);
});

test("regrade holds the replies to the bar that their run was given", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir, run, cli } = projectOn(fake, labelSuite(2));
  expect((await run("--fail-under", "100")).code).toBe(0);
  writeFiles(dir, { [SUITE]: labelSuite(2).replace('expected = "urgent"', 'expected = "normal"') });
  expect((await cli("regrade", "last")).code).toBe(1);
});

test("regrade refuses a run that stopped early", async () => {
  using fake = startFake({ reply: () => "neither" });
  const { run, cli } = projectOn(fake, labelSuite(40));
  await run("--stop-early", "--fail-under", "90", "-j", "1");
  expect(await cli("regrade", "last")).toMatchObject({ code: 2, stderr: expect.stringContaining("no fair sample") });
});

test("a crash of our own is no verdict", async () => {
  const cwd = project({
    "crash.ts": `import { main } from ${JSON.stringify(join(ROOT, "src/cli/main.ts"))};
import { root } from ${JSON.stringify(join(ROOT, "src/cli/root.ts"))};
root.subCommands.run = () => Promise.reject(new TypeError("oops"));
process.exitCode = await main(["run"]);`,
  });
  const { exitCode, stderr } = Bun.spawnSync([process.execPath, "crash.ts"], { cwd, env: cleanEnv() });
  expect([exitCode, stderr.toString()]).toEqual([3, expect.stringContaining("internal error: TypeError: oops")]);
});

test.each(["setTimeout(() => { throw new TypeError('oops'); })", "Promise.reject(new TypeError('oops'))"])(
  "a crash outside the command's own promise is no verdict: %s",
  async (crash) => {
    const cwd = project({
      "crash.ts": `import { root } from ${JSON.stringify(join(ROOT, "src/cli/root.ts"))};
root.subCommands.run = () => (${crash}, new Promise((resolve) => setTimeout(resolve, 5000)));
await import(${JSON.stringify(join(ROOT, "src/cli/bin.ts"))});`,
    });
    const { exitCode, stderr } = Bun.spawnSync([process.execPath, "crash.ts", "run"], { cwd, env: cleanEnv() });
    expect([exitCode, stderr.toString()]).toEqual([3, expect.stringContaining("internal error: TypeError: oops")]);
  },
);

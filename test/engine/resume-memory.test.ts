import { expect, test } from "bun:test";
import { basename } from "node:path";
import { commit, obedient, PROMPT_FILE } from "../support/baseline.ts";
import { project, runsIn, validia, writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn, PROMPT, rightAnswer, SUITE } from "../support/suites.ts";

test("a resumed run is held against the baseline and the drop that it began with", async () => {
  using fake = startFake({ reply: obedient });
  const { dir, run } = projectOn(fake, labelSuite(10));
  await run();
  writeFiles(dir, { [PROMPT_FILE]: "miss 2" });
  expect((await run("--baseline", "last", "--max-drop", "5", "--max-calls", "4")).code).toBe(3);
  expect((await run("--resume")).code).toBe(1);
  expect((await run("--resume", "--max-drop", "50")).code).toBe(0);
});

test("a git baseline is resumed at its commit, and on the model that was named", async () => {
  using fake = startFake({ reply: obedient });
  const { dir, run } = projectOn(fake, labelSuite(10));
  const settings = await Bun.file(`${dir}/validia.toml`).text();
  writeFiles(dir, { "validia.toml": settings.replace("sonnet", "opus") });
  await commit(dir);
  writeFiles(dir, { [PROMPT_FILE]: "miss 10", "validia.toml": settings });
  expect((await run("-m", fake.model(), "--baseline", "git:HEAD", "--max-calls", "4")).code).toBe(3);
  await commit(dir);
  expect([(await run("--resume")).code, fake.calls.length, runsIn(dir).length]).toEqual([1, 20, 2]);
});

test("a resumed run keeps the judge that was named", async () => {
  const suite = `prompt = "prompt.md"\n[[cases]]\nid = "a"\ninput = "hello"\nchecks = [{ judge = "Is polite." }]`;
  using fake = startFake({ reply: (call) => (call.text === "hello" ? "hi" : '{"reason": "It is.", "pass": true}') });
  const { run } = projectOn(fake, suite, { provider: "mine" });
  await run("--judge", "mine:large", "--max-calls", "1");
  expect((await run("--resume", "--judge", "mine:other")).code).toBe(2);
  expect([(await run("--resume")).code, fake.calls.map((call) => call.model)]).toEqual([0, ["small", "large"]]);
});

test("a finished run of some cases does not hide an unfinished one", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir, run } = projectOn(fake);
  await run("--max-calls", "2");
  await run("--case", "c1");
  const { code, stderr } = await run("--resume");
  expect(code).toBe(2);
  for (const { folder } of runsIn(dir)) expect(stderr).toContain(basename(folder));
  expect((await run("--case", "c1", "--resume")).code).toBe(0);
});

test("one folder cannot resume several suites", async () => {
  using fake = startFake({ reply: rightAnswer });
  const files = { "evals/b/suite.toml": labelSuite(2), "evals/b/prompt.md": PROMPT };
  const { dir, cli } = projectOn(fake, labelSuite(2), { files });
  await cli("run", "evals", "--max-calls", "1");
  const { code, stderr } = await cli("run", "evals", "--resume", runsIn(dir)[0].folder);
  expect([code, stderr]).toEqual([2, expect.stringContaining("use --resume last")]);
});

test.each([
  [["node", "run.mjs", "-m", "pack.agent"], "pack/agent.py"],
  [["node", "run.mjs", "-m", "pack"], "pack/__main__.py"],
  [["node", "run.mjs", "node agent.mjs >> log.js"], "agent.mjs"],
])("under %j, an edit to %s refuses a resume", async (command, file) => {
  using fake = startFake();
  const settings = `[targets.agent]\ncommand = ${JSON.stringify(command)}\n`;
  const files = { "run.mjs": 'console.log("urgent")', [file]: "one", "log.js": "" };
  const { dir, cli } = projectOn(fake, labelSuite(3), { settings, files });
  const run = (...flags) => cli("run", SUITE, "--target", "agent", "--max-calls", "1", ...flags);
  await run();
  writeFiles(dir, { "log.js": "more" });
  expect((await run("--resume")).code).toBe(3);
  writeFiles(dir, { [file]: "two" });
  expect(await run("--resume")).toMatchObject({ code: 2, stderr: expect.stringContaining("hash changed") });
});

test("a suite whose agent only --target names can be resumed, regraded and checked", async () => {
  const cwd = project({
    "validia.toml": '[targets.yes]\nmock = "yes"\n',
    "s.toml": 'checks = [{ equals = "yes" }]\ncases = [{ id = "a", input = "1" }, { id = "b", input = "2" }]\n',
  });
  const exit = async (line) => (await validia(line.split(" "), { cwd })).code;
  expect(await exit("run s.toml --target yes --max-calls 1")).toBe(3);
  expect(await exit("run s.toml --resume")).toBe(0);
  expect(await exit("regrade last")).toBe(0);
  expect(runsIn(cwd).map(({ summary }) => [summary.model, summary.passed])).toEqual([
    ["yes", 2],
    ["yes", 2],
  ]);
  expect([await exit("check s.toml a --reply yes"), await exit("check s.toml a --reply no")]).toEqual([0, 1]);
  expect((await validia(["calibrate", "s.toml", "--labels", "l.csv"], { cwd })).stderr).toContain("has no judge");

  // Nothing else may answer in the agent's place.
  expect(await exit("run s.toml")).toBe(2);
  expect(await exit("run s.toml --target yes --max-calls 1")).toBe(3);
  writeFiles(cwd, { "validia.toml": '[targets.other]\nmock = "yes"\n' });
  expect(await exit("run s.toml --resume")).toBe(2);
});

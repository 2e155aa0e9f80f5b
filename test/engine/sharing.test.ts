import { expect, test } from "bun:test";
import { project, runsIn, validia } from "../support/cli.ts";

/** The first case fixes a file, and the second does nothing. Both pass if they find it fixed. */
function workshop(workspace = "", second = "", check = 'contains = "fixed"') {
  const cwd = project({
    "fx/a.txt": "bug\n",
    "validia.toml": '[targets.a]\ncommand = ["sh", "-c", "read x; [ $x = fix ] && echo fixed > a.txt; cat a.txt"]',
    "clean.mjs": "console.log(JSON.stringify({ pass: true }))",
    "suite.toml": `target = "a"\nchecks = [{ ${check} }]\n[workspace]\ntemplate = "fx"\n${workspace}
[[cases]]\nid = "fixes"\ninput = "fix"\n[[cases]]\nid = "idles"\ninput = "idle"\n${second}`,
  });
  const cli = (...args) => validia(args, { cwd });
  const passed = () =>
    runsIn(cwd)
      .at(-1)
      .summary.cases.filter((row) => row.passed)
      .map((row) => row.case);
  return { cwd, cli, passed, run: (...flags) => cli("run", "suite.toml", "-j", "1", "--fail-under", "100", ...flags) };
}

test.concurrent("each trial gets a fresh workspace, so an idle one cannot pass on another's work", async () => {
  const { run, passed } = workshop();
  expect([(await run()).code, passed()]).toEqual([1, ["fixes"]]);
});

test.concurrent.each([
  ['isolation = "shared"', ""],
  ["", 'depends_on = ["fixes"]'],
])("sharing that %j or %j asks for ends alike, resumed or not", async (workspace, second) => {
  const { run, passed } = workshop(workspace, second);
  expect([(await run()).code, passed()]).toEqual([0, ["fixes", "idles"]]);
  expect((await run("--max-calls", "1")).code).toBe(3);
  expect([(await run("--resume")).code, passed()]).toEqual([0, ["fixes", "idles"]]);
});

test.concurrent("a case that is linked to no other keeps its own workspace", async () => {
  const { run, passed } = workshop("", 'depends_on = ["fixes"]\n[[cases]]\nid = "alone"\ninput = "idle"');
  expect([(await run()).code, passed()]).toEqual([1, ["fixes", "idles"]]);
});

test.concurrent("a script gives no verdict at regrade, as the workspace is gone", async () => {
  const { run, cli } = workshop("", "", 'script = ["node", "clean.mjs"]');
  expect([(await run()).code, (await cli("regrade", "last")).code]).toEqual([0, 3]);
});

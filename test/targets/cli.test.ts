import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { project, runsIn, start, validia, writeFiles } from "../support/cli.ts";
import { allGone, pidsIn } from "../support/targets.ts";

const FILES = {
  "validia.toml": `
[targets.module]
module = "agent.ts::agent"
[targets.command]
command = ["sh", "agent.sh"]
[targets.broken]
module = "agent.ts::absent"
`,
  ".env": "SHOP_API_KEY=marker-key-123456\nWORD=fine\n",
  "tsconfig.json": '{ "compilerOptions": { "paths": { "@/*": ["./lib/*"] } } }',
  "lib/word.ts": "export const word: string = process.env.WORD!;",
  "agent.ts": `
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { word } from "@/word";
writeFileSync("loaded", "");
export function agent(input: string) {
  console.log("noise");
  if (input === "crash") throw new Error("bad key " + process.env.SHOP_API_KEY);
  if (input === "hang") writeFileSync("pids", process.pid + " " + spawn("sleep", ["600"]).pid + "\\n");
  while (input === "hang");
  return word;
}`,
  "agent.sh": `touch loaded
case $(cat) in
  crash) echo "bad key $SHOP_API_KEY" >&2; exit 1;;
  hang) sleep 600 & echo $$ $! > pids; wait;;
esac
echo $WORD
`,
};

function projectWith(...inputs) {
  const cases = inputs.map(
    (input) => `[[cases]]\nid = "${input}"\ninput = "${input}"\nchecks = [{ equals = "fine" }]\n`,
  );
  return project({ ...FILES, "suite.toml": `target = "module"\n${cases.join("")}` });
}
const run = (target, ...more) => ["run", "suite.toml", "--target", target, ...more];
const outcomes = ({ trials }) => Object.fromEntries(trials.map((trial) => [trial.case, trial.outcome]));

test.each(["module", "command"])("a %s's crash errors one trial, shows its cause and hides the key", async (target) => {
  const cwd = projectWith("first", "crash", "last");
  expect((await validia(run(target, "--dry-run"), { cwd })).code).toBe(0);
  expect(existsSync(join(cwd, "loaded"))).toBe(false);
  const { code, stdout, stderr } = await validia(run(target, "--json"), { cwd });
  expect([code, typeof JSON.parse(stdout)]).toEqual([3, "object"]);
  const [stored] = runsIn(cwd);
  expect(outcomes(stored)).toEqual({ first: "pass", crash: "error", last: "pass" });
  expect(stored.trials.find((trial) => trial.case === "crash").reason).toContain("bad key [redacted]");
  expect(JSON.stringify([stored, stdout, stderr])).not.toMatch(/marker-key|noise/);
});

test.each(["module", "command"])("Ctrl-C leaves nothing of a %s running", async (target) => {
  const cwd = projectWith("hang");
  const { child, done } = start(run(target), { cwd });
  const pids = await pidsIn(cwd);
  child.kill("SIGINT");
  expect((await done).code).toBe(130);
  await allGone(pids);
});

test.each(["module", "command"])("a busy %s ends when validia is killed outright", async (target) => {
  const cwd = projectWith("hang");
  const { child } = start(run(target), { cwd });
  const pids = await pidsIn(cwd);
  // On a busy machine, a command may get this far before validia has noted that it started.
  await Bun.sleep(300);
  child.kill("SIGKILL");
  await allGone(pids);
});

test("a missing export stops the run with its cause", async () => {
  const { code, stdout, stderr } = await validia(run("broken", "-j", "1"), { cwd: projectWith("a", "b", "c") });
  expect(code).toBe(3);
  expect(stdout + stderr).toContain("exports no function named 'absent'; it has: agent");
});

test("a run folder can be graded again as traces", async () => {
  const cwd = projectWith("first", "crash");
  await validia(run("module"), { cwd });
  writeFiles(cwd, { "validia.toml": `[targets.stored]\ntraces = '${runsIn(cwd)[0].folder}'` });
  await validia(run("stored"), { cwd });
  expect(outcomes(runsIn(cwd)[1])).toEqual({ first: "pass", crash: "error" });
});

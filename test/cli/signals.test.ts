import { describe, expect, test } from "bun:test";
import { closeSync, constants, existsSync, openSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { BINARY, cleanEnv, project, ROOT, runsIn, start, until, validia, writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { indexOf, labelSuite, projectOn, refusal, rightAnswer, SUITE } from "../support/suites.ts";
import { allGone, pidsIn } from "../support/targets.ts";

const CODES = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };
const SIGNALS = Object.keys(CODES);

/** Puts a pipe in a file's place. A command that reads it is stuck in synchronous work, as it is on a huge file. */
function stall(dir, name) {
  const path = join(dir, name);
  rmSync(path, { force: true });
  Bun.spawnSync(["mkfifo", path]);
  let writer;
  const opened = () => {
    try {
      return (writer = openSync(path, constants.O_WRONLY | constants.O_NONBLOCK));
    } catch {
      // Nobody reads it yet.
    }
  };
  return { reached: () => until(opened), [Symbol.dispose]: () => writer && closeSync(writer) };
}

/** The exit code after a signal, which must come well within the ten seconds that a container is given. */
async function signalled(child, signal, pid = child.pid) {
  process.kill(pid, signal);
  const code = await Promise.race([child.exited, Bun.sleep(8000).then(() => "still running")]);
  child.kill("SIGKILL");
  return code;
}

describe.each(SIGNALS)("%s", (signal) => {
  test.each([
    ["loading a suite", ["run", SUITE, "--junit", "r.xml"], SUITE],
    ["loading for a dry run", ["run", SUITE, "--dry-run"], SUITE],
    ["loading to regrade", ["regrade", "last"], SUITE],
    ["linting", ["lint", SUITE], SUITE],
    ["reading settings to report", ["report", "last", "--junit", "r.xml"], "validia.toml"],
    ["reading settings to compare", ["compare", "last", "last", "--junit", "r.xml"], "validia.toml"],
  ])("ends a command that is %s", async (_, args, file) => {
    using fake = startFake({ reply: rightAnswer });
    const { dir, run } = projectOn(fake, labelSuite(2));
    await run("--fail-under", "50", "--junit", "r.xml");
    using pipe = stall(dir, file);
    const { child } = start(args, { cwd: dir, env: fake.env });
    await pipe.reached();
    expect(await signalled(child, signal)).toBe(CODES[signal]);
    if (args.includes("--junit")) expect(readFileSync(join(dir, "r.xml"), "utf8")).toBe("");
  });

  test("ends a wait after a rate limit, and the run resumes without paying twice", async () => {
    let limited = true;
    using fake = startFake({
      reply: (call) =>
        limited && indexOf(call) === 2 ? refusal(429, "slow", { "retry-after": "50" }) : rightAnswer(call),
    });
    const { dir, run } = projectOn(fake, labelSuite(4));
    const { child } = start(["run", SUITE, "-j", "1"], { cwd: dir, env: fake.env });
    await until(() => fake.calls.length === 3);
    expect(await signalled(child, signal)).toBe(130);
    expect(runsIn(dir)[0].summary.verdict).toBe("error");
    limited = false;
    expect((await run("-j", "1", "--resume")).code).toBe(0);
    expect(fake.calls.map(indexOf)).toEqual([0, 1, 2, 2, 3]);
  });

  test("ends a wait on a batch", async () => {
    using fake = startFake({ reply: rightAnswer, polls: 1e6 });
    const { dir } = projectOn(fake);
    const { child } = start(["run", SUITE, "--batch"], { cwd: dir, env: fake.env });
    await until(() => fake.batches[0]?.polls < 1e6);
    expect(await signalled(child, signal)).toBe(130);
  });

  test("ends a question, and gives the terminal back", async () => {
    let screen = "";
    const terminal = { data: (_, bytes) => (screen += Buffer.from(bytes)) };
    const child = Bun.spawn([BINARY, "create"], { cwd: project(), env: cleanEnv({ TERM: "xterm" }), terminal });
    await until(() => screen.includes("Folder for eval suites"));
    expect(await signalled(child, signal)).toBe(130);
    await until(() => screen.includes("nothing was written"));
    child.terminal.close();
    expect(screen).toContain("\x1b[?2004l");
  });
});

/** A project with a program that ignores signals and never ends, as its agent or as one of its hooks. */
const stuckAt = (stage) =>
  project({
    "stuck.sh": '[ -e unstuck ] && exit; trap "" INT TERM HUP; sleep 100 & echo $$ $! > "$(dirname "$0")/pids"; wait',
    "fixture/a.txt": "",
    "validia.toml": `[targets.agent]\ncommand = ${stage === "agent" ? '["sh", "stuck.sh"]' : '["echo", "ok"]'}`,
    "suite.toml": `target = "agent"
${stage === "agent" ? "" : `[workspace]\ntemplate = "fixture"\n${stage} = { command = ["sh", "stuck.sh"] }`}
[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ contains = "ok" }]`,
  });

test.each(["agent", "before_all", "before_each", "after_each", "after_all"])(
  "SIGTERM ends a stuck %s with all that it started, and no report says pass",
  async (stage) => {
    const cwd = stuckAt(stage);
    const { child } = start(["run", "suite.toml", "--fail-under", "50", "--markdown", "r.md"], {
      cwd,
      env: { TMPDIR: project() },
    });
    const pids = await pidsIn(cwd);
    expect(await signalled(child, "SIGTERM")).toBe(130);
    await allGone(pids);
    expect(existsSync(join(cwd, "r.md")) ? readFileSync(join(cwd, "r.md"), "utf8") : "").not.toContain("PASS");
  },
);

test("a run that was cut short in a cleanup hook resumes", async () => {
  const cwd = stuckAt("after_each");
  const options = { cwd, env: { TMPDIR: project() } };
  const { child } = start(["run", "suite.toml"], options);
  await pidsIn(cwd);
  expect(await signalled(child, "SIGTERM")).toBe(130);
  writeFiles(cwd, { unstuck: "" });
  expect((await validia(["run", "suite.toml", "--resume", "--fail-under", "100"], options)).code).toBe(0);
});

test("a signal that arrives twice still leaves time for the summary", async () => {
  const cwd = stuckAt("agent");
  const { child } = start(["run", "suite.toml"], { cwd });
  await pidsIn(cwd);
  child.kill("SIGINT");
  expect(await signalled(child, "SIGTERM")).toBe(130);
  expect(runsIn(cwd)[0].summary.stopped).toBe("interrupted");
});

test.each([
  [
    "is not lost while the thread is busy",
    'process.kill(process.pid, "SIGTERM"); Bun.sleepSync(50); await release();',
    0,
  ],
  ["ends a command that stays busy after it", 'process.kill(process.pid, "SIGTERM"); await release(); for (;;);', 137],
])("a caught signal %s", async (_, work, code) => {
  const cwd = project({
    "busy.ts": `import { catchSignals } from ${JSON.stringify(join(ROOT, "src/cli/signals.ts"))};
const release = catchSignals((signal) => console.log(signal));
${work}`,
  });
  const child = Bun.spawn([process.execPath, "busy.ts"], { cwd, env: cleanEnv(), timeout: 20_000 });
  expect([await child.exited, await child.stdout.text()]).toEqual([code, "SIGTERM\n"]);
});

const AS_INIT = ["unshare", "--user", "--map-root-user", "--pid", "--kill-child"];

describe.skipIf(!Bun.which("unshare") || !Bun.spawnSync([...AS_INIT, "true"]).success)("as process 1", () => {
  const startInit = (args, cwd) => Bun.spawn([...AS_INIT, BINARY, ...args], { cwd, env: cleanEnv(), stderr: "ignore" });
  const initOf = ({ pid }) => Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"));

  test("output and exit codes are the command's own", async () => {
    const cwd = project();
    await validia(["init", "--demo"], { cwd });
    const child = startInit(["run", "evals", "--fail-under", "100", "--json"], cwd);
    expect([await child.exited, (await child.stdout.json()).verdict]).toEqual([1, "fail"]);
  });

  test.each(SIGNALS)("%s ends synchronous work", async (signal) => {
    const cwd = project();
    using pipe = stall(cwd, "prompt.md");
    const child = startInit(["lint", "prompt.md"], cwd);
    await pipe.reached();
    expect(await signalled(child, signal, initOf(child))).toBe(CODES[signal]);
  });

  test("SIGTERM leaves a run resumable", async () => {
    const cwd = stuckAt("agent");
    const child = startInit(["run", "suite.toml"], cwd);
    await until(() => existsSync(join(cwd, "pids")));
    expect(await signalled(child, "SIGTERM", initOf(child))).toBe(130);
    expect(runsIn(cwd)[0].summary.stopped).toBe("interrupted");
  });
});

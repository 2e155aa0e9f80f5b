import { afterEach, describe, expect, test } from "bun:test";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createTarget } from "../../src/targets/kinds.ts";
import { CallError } from "../../src/targets/types.ts";
import { cleanEnv, project, ROOT, runsIn, until, validia, writeFiles } from "./cli.ts";

const opened = [];
export const closeTargets = () => Promise.all(opened.splice(0).map((target) => target.close?.()));

export async function targetIn(dir, spec, env = {}) {
  const target = await createTarget(spec, { name: "agent", dir, config: { cwd: dir, env: cleanEnv(env) } });
  opened.push(target);
  return target;
}

export const request = (input, item = {}, more = {}) => ({
  messages: typeof input === "string" ? [{ role: "user", content: input }] : input,
  case: { id: "one", input, tags: [], checks: [{ equals: "the expected answer" }], ...item },
  rep: 1,
  signal: new AbortController().signal,
  ...more,
});

/** The CallError that a call ends in. */
export async function failure(call) {
  const error = await call.then(
    (reply) => new Error(`it answered: ${JSON.stringify(reply)}`),
    (thrown) => thrown,
  );
  if (!(error instanceof CallError)) throw error;
  return { kind: error.kind, remedy: error.remedy, message: error.message, wait_ms: error.wait_ms };
}

/** A process that has ended but was never reaped counts as gone. */
export function alive(pid) {
  try {
    process.kill(pid, 0);
    return !existsSync("/proc/self") || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** The process ids that an agent writes to the file `pids`, once it has. */
export async function pidsIn(dir) {
  const file = join(dir, "pids");
  await until(() => existsSync(file) && readFileSync(file, "utf8").endsWith("\n"));
  return readFileSync(file, "utf8").trim().split(/\s+/).map(Number);
}

export const allGone = (pids) => until(() => !pids.some(alive), 5000);

export const HOSTILE = `"quoted" \\ $(touch x) {{id}} $& é 😀\u2028\nnext line`;

/**
 * What every kind of target owes the engine. Its agent echoes the input. Where it `runs`, the inputs `crash`, `flood`
 * and `hang` do as they say; where it is `local`, it writes `loaded` as it starts, and `pids` before it hangs.
 */
export function contract(kind, { spec, files = {}, env, entry, runs = true, local = runs, calls = true }) {
  const make = async (more = {}) => {
    const dir = project(files);
    return { dir, target: await targetIn(dir, { ...spec(), ...more }, { SERVICE_KEY: "marker-key-123456", ...env }) };
  };

  describe(`the ${kind} target`, () => {
    afterEach(closeTargets);

    test("describes itself without running anything or showing a key", async () => {
      const { dir, target } = await make();
      expect(target).toMatchObject({ name: "agent", problems: [], reports_calls: calls });
      const shown = JSON.stringify([target.identity, target.plan(), target.plan(request("hi"))]);
      expect(target.plan().length).toBeGreaterThan(0);
      expect(shown).not.toContain("marker-key");
      expect(shown).not.toContain("the expected answer");
      expect(target.identity).toEqual((await make()).target.identity);
      expect(existsSync(join(dir, "loaded"))).toBe(false);
    });

    test("answers, and text stays text", async () => {
      const { target } = await make();
      expect(await target.call(request(HOSTILE))).toMatchObject({ text: HOSTILE, tool_calls: [] });
    });

    test("refuses an unknown key", async () => {
      await expect(make({ timeout: 3 })).rejects.toThrow("targets.agent.timeout: unknown key");
    });

    if (entry)
      test("changes identity with its file, and names a missing one", async () => {
        const { dir, target } = await make();
        writeFiles(dir, { [entry]: `${files[entry]}\n` });
        expect((await targetIn(dir, spec(), env)).identity).not.toEqual(target.identity);
        expect((await targetIn(project(), spec(), env)).problems.join()).toContain(entry);
      });

    if (!runs) return;

    test("a crash, a flood and a hang each error their own trial alone", async () => {
      const { target } = await make();
      const fine = Array.from({ length: 6 }, (_, at) => `fine ${at}`);
      const [crash, flood, hang, ...replies] = await Promise.all([
        failure(target.call(request("crash"))),
        failure(target.call(request("flood"))),
        failure(target.call(request("hang", { timeout_s: 0.3 }))),
        ...fine.map((input) => target.call(request(input))),
      ]);
      expect(crash.message).toContain("the cause");
      expect(crash.remedy).not.toBe("stop");
      expect(flood).toMatchObject({ remedy: "error", message: expect.stringContaining("16 MB") });
      expect(hang).toMatchObject({ kind: "timeout", remedy: "error", message: expect.stringContaining("0.3 s") });
      expect(replies.map((reply) => reply.text)).toEqual(fine);
      expect((await target.call(request("after"))).text).toBe("after");
    });

    test("an interrupt ends a call, and all that it started", async () => {
      const { dir, target } = await make();
      const control = new AbortController();
      const call = failure(target.call(request("hang", {}, { signal: control.signal })));
      const pids = local ? await pidsIn(dir) : [];
      expect(pids.every(alive)).toBe(true);
      control.abort();
      expect((await call).message).toContain("interrupted");
      await allGone(pids);
    });
  });
}

/** Runs examples/agents through the binary. Its agent gets one case of three wrong, however it is reached. */
export async function expectExampleToRun(target, ...flags) {
  const cwd = project();
  cpSync(join(ROOT, "examples/agents"), cwd, { recursive: true, filter: (path) => !path.endsWith(".validia") });
  expect(await validia(["run", "suite.toml", "--target", target, ...flags], { cwd })).toMatchObject({ code: 0 });
  const outcomes = Object.fromEntries(runsIn(cwd)[0].trials.map((trial) => [trial.case, trial.outcome]));
  expect(outcomes).toEqual({ shipped: "pass", "no-number": "pass", "postcode-first": "fail" });
}

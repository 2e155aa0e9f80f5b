import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { loadConfig } from "../../src/index.ts";
import { project } from "../support/cli.ts";
import { PATH, problems, withSuite, wrongModel } from "../support/one-case.ts";

const { run } = wrongModel();

describe("a bar", () => {
  test("written as a fraction is refused, as a flag or a setting", async () => {
    const { code, stderr } = await run(withSuite(), PATH, "--fail-under", "0.57");
    expect([code, stderr]).toEqual([2, expect.stringContaining("is in percent, not a fraction; write 57\n")]);
    const cwd = project({ "validia.toml": "[run]\nfail_under = 0.9\n" });
    expect(await problems(() => loadConfig({ cwd, env: {} }))).toMatch(/^validia.toml:2: .*write 90$/);
  });

  test("may carry a percent sign", async () => {
    const { code, stdout } = await run(withSuite(), PATH, "--fail-under", "90%");
    expect([code, stdout]).toEqual([1, expect.stringContaining("under the bar of 90%")]);
  });

  test("in the project is not lost by starting in another folder", async () => {
    const root = withSuite({ "validia.toml": "[run]\nfail_under = 90\n" });
    const inside = join(root, "evals/s");
    const [home, lost, outside, named, waived] = await Promise.all([
      run(root, PATH),
      run(inside, "suite.toml"),
      run(project(), join(root, PATH)),
      run(inside, "suite.toml", "--config", "../../validia.toml"),
      run(inside, "suite.toml", "--fail-under", "0"),
    ]);
    expect([home, lost, outside, named, waived].map(({ code }) => code)).toEqual([1, 2, 2, 1, 0]);
    expect(lost.stderr).toContain("add --config ../../validia.toml");
  });

  test.each([
    [{ "validia.ci.toml": 95, "evals/s/validia.toml": 50 }, ["-p", "ci"], "bar of 95%"],
    [{ "validia.ci.toml": 70, "evals/s/validia.toml": 80 }, ["-p", "ci"], "bar of 80%"],
    [{ "validia.ci.toml": 95, "x.toml": 60 }, ["-p", "ci", "--config", "x.toml"], "bar of 95%"],
    [{ "validia.ci.toml": 60, "validia.toml": 95 }, ["-p", "ci"], "bar of 60%"],
    [{ "validia.ci.toml": 95 }, ["-p", "ci", "--fail-under", "40"], "bar of 40%"],
    [{ "validia.ci.toml": 0.95, "evals/s/validia.toml": 50 }, ["-p", "ci"], "not a fraction"],
    [{ "evals/validia.toml": 95, "validia.toml": 50 }, [], "add --config evals/validia.toml"],
    [{ "evals/validia.toml": 95, "validia.toml": 50 }, ["--config", "evals/validia.toml"], "bar of 95%"],
    [{ "evals/validia.toml": 40, "validia.toml": 50 }, [], "bar of 50%"],
    [{ "evals/validia.toml": 95, "evals/s/validia.toml": 50 }, [], "bar of 50%"],
  ])("is not lost to a lower one: %j %j", async (bars, flags, said) => {
    const files = Object.entries(bars).map(([name, bar]) => [name, `run.fail_under = ${bar}`]);
    const { stdout, stderr } = await run(withSuite(Object.fromEntries(files)), PATH, ...flags);
    expect(stdout + stderr).toContain(said);
  });

  test("that is commented out, or in another repository, stops nothing", async () => {
    for (const files of [
      { "validia.toml": "# fail_under = 90" },
      { "validia.toml": "run.fail_under = 90", "evals/.git": "" },
    ]) {
      expect((await run(join(withSuite(files), "evals/s"), "suite.toml")).code).toBe(0);
    }
  });

  test.each([
    ["validia.yaml", "run:\n  fail_under: 90\n"],
    ["validia.toml.txt", "[run]\r\nfail_under = 90\r\n"],
  ])("in %s is not passed over", async (name, text) => {
    const { code, stderr } = await run(withSuite({ [name]: text }), PATH);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`${name} sets fail_under, but only validia.toml`)]);
  });
});

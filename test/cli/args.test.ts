// Whatever is typed on a command line is used or refused.
import { beforeAll, describe, expect, test } from "bun:test";
import { parseCommandLine } from "../../src/cli/args.ts";
import { project, validia } from "../support/cli.ts";
import { leafCommands } from "../support/commands.ts";

const cwd = project({ "prompt.md": "Sort the ticket." });
const cli = (...args) => validia(args, { cwd });
const DEMO = "evals/demo/suite.toml";
beforeAll(async () => {
  await cli("init", "--demo");
  await cli("run", DEMO);
});

describe.each(await leafCommands())("%s", (_, { args }) => {
  const valued = Object.entries(args).filter(([, arg]) => arg.type === "string" || arg.type === "enum");

  test("refuses a single-valued flag given twice, an empty value, and an unknown flag", () => {
    for (const [name, { multiple, mayBeEmpty, options: [value] = ["x"] }] of valued) {
      const flag = `--${name}`;
      if (!multiple)
        expect(() => parseCommandLine([flag, value, flag, value], args)).toThrow(`${flag} was given twice`);
      if (!mayBeEmpty) expect(() => parseCommandLine([flag, ""], args)).toThrow(`${flag} needs a value`);
    }
    expect(() => parseCommandLine(["--no-such-flag"], args)).toThrow("unknown flag");
  });
});

test.each([
  [["run", DEMO, ""], "SUITE needs a value"],
  [["config", "--keys", "--discovery"], "--keys and --discovery each choose"],
  [["config", "model", "--keys"], "KEY and --keys each choose"],
  [["init", "--no-example", "--name", "x"], "leave out --name"],
  [["check", DEMO, "any", "--tool", "none", "--args", "{}"], "--tool none means"],
  [["check", DEMO, "any", "--tool", "none", "--tool", "find"], "--tool none means"],
  [["report", "last", "--set", "run.fail_under=90"], "run.fail_under: report does not read this setting"],
  [["--set", "Run.Fail-Under=90", "report", "last"], "report does not read"],
  [["compare", "last", "last", "--set", "run={ fail_under = 90 }"], "compare does not read"],
  [["merge", "last", "--set", "run.reps=2"], "merge does not read"],
  [["regrade", "last", "--set", "run.reps=2"], "regrade does not read"],
  [["calibrate", DEMO, "--labels", "x.csv", "--set", "run.fail_under=90"], "calibrate does not read"],
  [["run", DEMO, "--set", "lint.fail_on=warning"], "run does not read"],
  [["lint", "prompt.md", "--set", "temperature=0"], "lint does not read"],
  [["rules", "list", "--set", "lint.fail_on=warning"], "rules does not read"],
  [["report", "last", "--set", "run.outptu=x"], "did you mean 'output'?"],
])("%j exits 2", async (args, message) => {
  expect(await cli(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test("flags before the command's name keep their order, and stay flags", async () => {
  expect((await cli("--set", "run.reps=2", "config", "run.reps", "--set", "run.reps=3")).stdout).toStartWith(
    "run.reps = 3",
  );
  expect((await cli("--set", "run.reps=2", "config", "--", "run.reps")).stdout).toStartWith("run.reps = 2");
});

test.each([
  [["--set", "run.reps=3", "-n", "2"], "warning: --set run.reps is overridden by --reps\n"],
  [["--set", "run.reps=3", "--set", "run.reps=2"], "warning: --set run.reps is given twice; the last one is used\n"],
  [["--set", "run.reps=2", "--set", "run.reps=2"], ""],
])("a setting that %j overrides is named", async (flags, warning) => {
  const { code, stdout, stderr } = await cli("run", DEMO, "--json", ...flags);
  expect([code, JSON.parse(stdout).trials, stderr]).toEqual([0, 16, warning]);
});

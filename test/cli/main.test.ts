import { expect, test } from "bun:test";
import { validia } from "../support/cli.ts";
import { PATH, withSuite } from "../support/one-case.ts";

test("a command line that names no command is no success", async () => {
  const help = expect.stringContaining("compare");
  expect(await validia([])).toMatchObject({ code: 2, stdout: "", stderr: help });
  expect(await validia(["--help"])).toMatchObject({ code: 0, stdout: help, stderr: "" });
});

test.each([
  [["--reply", "not", "urgent"], "in quotes"],
  [["–reply", "urgent"], "two plain hyphens"],
])("check %j names the cure", async (words, cure) => {
  expect((await validia(["check", PATH, "a", ...words], { cwd: withSuite() })).stderr).toContain(cure);
});

import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { project, validia } from "../support/cli.ts";

test("only init, which has a default answer type, says so", async () => {
  expect((await validia(["init", "--help"])).stdout).toContain("(default: label)");
  expect((await validia(["create", "--help"])).stdout).not.toContain("(default: label)");
});

test("init takes Windows' paths, refuses its reserved names, and says what --force resets", async () => {
  const cwd = project();
  await validia(["init", "--evals", "a\\b"], { cwd });
  expect(readFileSync(join(cwd, "a/b/ticket-triage/prompt.md"), "utf8")).toContain("urgent");
  expect((await validia(["init", "--evals", "a/b"], { cwd })).stderr).toContain("and reset validia.toml");
  expect((await validia(["init", "--name", "con"], { cwd })).code).toBe(2);
});

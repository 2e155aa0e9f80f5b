import { expect, test } from "bun:test";
import { join } from "node:path";
import { addCase, checkReply, describeSuite, loadSuite } from "../../src/index.ts";
import { PATH, problems, withSuite } from "../support/one-case.ts";

test("the library tells a path from a suite", async () => {
  const path = join(withSuite(), PATH);
  for (const step of [() => checkReply(path, "a", "x"), () => describeSuite(loadSuite(path))]) {
    expect(await problems(step)).toContain("await loadSuite(path)");
  }
  expect(await problems(async () => addCase(await loadSuite(path), { id: "b", input: "x" }))).toContain("suite.path");
});

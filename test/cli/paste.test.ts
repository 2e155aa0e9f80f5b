import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadSuite } from "../../src/index.ts";
import { PATH, withSuite } from "../support/one-case.ts";
import { converse } from "../support/pty.ts";

test("a pasted ticket of several lines is one input", async () => {
  const cwd = withSuite();
  const steps = [
    ["Case id [", ""],
    ["Input (", "\x1b[200~Hello,\r\rthe site is down.\r\x1b[201~"],
    ["Tags", "web"],
    ["Choose 1-2: ", "1"],
    ["A reply to try", ""],
  ];
  expect((await converse(["add", PATH], steps, { cwd })).code).toBe(0);
  const { cases } = await loadSuite(join(cwd, PATH));
  expect(cases[1]).toMatchObject({ input: "Hello,\n\nthe site is down.", tags: ["web"] });
});

import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadSuite } from "../../src/index.ts";
import { PATH, problems, suite, withSuite } from "../support/one-case.ts";

test("plain text as a text suite's `expected` is answered with the shape", async () => {
  const path = join(withSuite({ [PATH]: suite('type = "text"', '"Export"') }), PATH);
  expect(await problems(() => loadSuite(path))).toContain('write it like { contains = ["Export"] }');
});

import { expect, test } from "bun:test";
import { loadSuite } from "../../src/index.ts";
import { parseJsonSource } from "../../src/lib/json-file.ts";
import { LABELS, PATH, withSuite } from "../support/one-case.ts";

test("a key that ends in a backslash does not hide a repeated one", () => {
  const json = String.raw`{ "C:\\": 1, "expected": "yes", "expected": "no" }`;
  expect(() => parseJsonSource(json, "cases.json")).toThrow(/cases\.json:1: the key .expected. is given twice/);
});

test("a key given twice in a tools file is named, not taken for its last value", async () => {
  const tools = '[{"name": "find",\n"parameters": {"type": "object"},\n"name": "refund"}]';
  const cwd = withSuite({ [PATH]: `tools = "tools.json"\n${LABELS}`, "evals/s/tools.json": tools });
  await expect(loadSuite(PATH, { cwd })).rejects.toThrow("tools.json:3: the key 'name' is given twice");
});

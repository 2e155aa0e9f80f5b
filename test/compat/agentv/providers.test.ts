import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadSuite } from "../../../src/index.ts";
import { project } from "../../support/cli.ts";

async function specOf(entry) {
  const cwd = project({
    "targets.yaml": JSON.stringify({ targets: [{ name: "default", ...entry }] }),
    "a.eval.yaml": "tests:\n  - { id: a, input: Hi, assertions: [{ type: contains, value: Hi }] }\n",
  });
  return (await loadSuite(join(cwd, "a.eval.yaml"), { cwd })).targets.default;
}

test.each([
  [{ provider: "openai", model: "m", thinking_budget: 2000 }, "thinking_budget: has no effect"],
  [{ provider: "gemini", api_version: "v1" }, "api_version: has no effect"],
  [{ provider: "cli", command: "cat {PROMPT_FILE} > {OUTPUT_FILE}", temperature: 0 }, "temperature: has no effect"],
  [{ provider: "mock", model: "m" }, "model: has no effect"],
  [{ provider: "azure", endpoint: "shop", deployment: "a", model: "b" }, "means the same as deployment"],
])("a key that would do nothing is refused: %j", async (entry, problem) => {
  expect((await specOf(entry)).problems.join()).toContain(problem);
});

test("a model's timeout is used", async () => {
  expect(await specOf({ provider: "openai", model: "m", timeout_seconds: 9 })).toMatchObject({ timeout_s: 9 });
});

import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadConfig } from "../../src/config/load.ts";
import { unreadLimits } from "../../src/config/unread.ts";
import { project } from "../support/cli.ts";

const GATEWAY = '[providers.openai]\nbase_url = "http://gateway.example/v1"';

/** The problems of a run that is started in its suite's folder, below the project. */
async function limitsLost(files, providers, set = []) {
  const cwd = join(project({ ...files, "evals/a/suite.toml": "" }), "evals/a");
  return unreadLimits(cwd, providers, await loadConfig({ cwd, env: {}, set }));
}

test.each([
  [{ "validia.toml": "[run]\nbudget = 0.5" }, "../../validia.toml sets budget, but is read only from its own folder"],
  [{ "validia.toml": "run.max-calls = 100" }, "or give --max-calls"],
  [{ "validia.toml": GATEWAY }, "sets base_url for openai"],
  [
    { "evals/a/validia.yaml": "providers:\n  openai:\n    base_url: http://gateway.example" },
    "only validia.toml is read",
  ],
])("a limit or a gateway in a file that is not read is a problem: %j", async (files, problem) => {
  expect(await limitsLost(files, ["openai"])).toEqual([expect.stringContaining(problem)]);
});

test.each([
  ["is commented out", "# budget = 5", ["openai"], []],
  ["is another key", "params = { thinking_budget = 5 }", ["openai"], []],
  ["is given on the command line", "run.budget = 5", ["openai"], ["run.budget=9"]],
  ["has no model to apply to", "run.budget = 5", [], []],
  ["is another provider's", `model = "openai:gpt-5"\n${GATEWAY.replace("openai", "google")}`, ["openai"], []],
  ["is replaced", GATEWAY, ["openai"], ["providers.openai.base_url=http://other.example"]],
])("one that %s is none", async (_, text, providers, set) => {
  expect(await limitsLost({ "validia.toml": text }, providers, set)).toEqual([]);
});

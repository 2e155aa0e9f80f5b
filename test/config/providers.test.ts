import { expect, test } from "bun:test";
import { validia } from "../support/cli.ts";
import { PATH, withSuite, wrongModel } from "../support/one-case.ts";

const { server } = wrongModel();

const env = { ANTHROPIC_API_KEY: "k", GEMINI_API_KEY: "k", OPENAI_API_KEY: "k" };
test.each([
  ["antropic", "claude-x", "", 2],
  ["gemini", "gemini-x", "", 2],
  ["gemini", "gemini-x", "[providers.google]", 0],
  ["gemini", "gemini-x", '[judge]\nmodel = "gemini:x"', 0],
  ["gemini", "gemini:x", "", 0],
  ["openai2", "gpt-x", "", 0],
])("[providers.%s] with the model %s and %j exits %d", async (name, model, more, exit) => {
  const cwd = withSuite({ "validia.toml": `[providers.${name}]\nbase_url = "${server.url}"\n${more}` });
  const { code, stderr } = await validia(["run", PATH, "-m", model, "--dry-run"], { cwd, env });
  expect(code).toBe(exit);
  if (exit) expect(stderr).toContain(`validia.toml:2: providers.${name}: does not apply to this model`);
});

import { expect, test } from "bun:test";
import { writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn, rightAnswer } from "../support/suites.ts";

test("another endpoint, model or set of tools is never answered from the cache", async () => {
  using fake = startFake({ reply: rightAnswer });
  using other = startFake({ reply: rightAnswer });
  const tools = (name) => ({
    "evals/triage/tools.json": JSON.stringify([{ name, description: "Finds.", parameters: { type: "object" } }]),
  });
  const { dir, run } = projectOn(fake, labelSuite(1, 'tools = "tools.json"'), { files: tools("find") });
  const callsOf = async (...flags) => (await run("--cache", ...flags), fake.calls.splice(0).length);
  expect([await callsOf(), await callsOf(), await callsOf("-m", "claude-haiku-4-5")]).toEqual([1, 0, 1]);
  writeFiles(dir, tools("search"));
  expect(await callsOf()).toBe(1);
  writeFiles(dir, { "validia.toml": other.toml() });
  await run("--cache");
  expect(other.calls).toHaveLength(1);
});

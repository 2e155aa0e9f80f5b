import { expect, spyOn, test } from "bun:test";
import { startFake } from "../support/fake.ts";
import { ask, targetOn } from "../support/models.ts";
import { labelSuite, projectOn } from "../support/suites.ts";

test.concurrent.each(['command = ["node"]', 'module = "a.mjs::a"', 'url = "URL"'])(
  "an agent has a timeout that nobody set: %p",
  async (target) => {
    using fake = startFake();
    const settings = `[targets.mine]\n${target.replace("URL", fake.url)}\n`;
    const files = { "a.mjs": "export const a = () => 1;" };
    const { run } = projectOn(fake, labelSuite(1, 'target = "mine"'), { settings, files });
    expect((await run("--dry-run")).stdout).toMatch(/timeout +[1-9]\d{0,3} s/);
  },
);

test("a model has a timeout that nobody set", async () => {
  using fake = startFake();
  using timeout = spyOn(globalThis, "setTimeout");
  await targetOn(fake, "groq").call(ask());
  expect(timeout.mock.calls.map(([, ms]) => ms)).toContain(600_000);
});

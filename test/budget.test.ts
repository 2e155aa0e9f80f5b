import { expect, test } from "bun:test";
import { runsIn } from "./support/cli.ts";
import { startFake } from "./support/fake.ts";
import { labelSuite, projectOn, rightAnswer } from "./support/suites.ts";

/** Each call costs 10 cents. */
const priced = { provider: "mine", settings: '[prices."mine:small"]\ninput = 9000\noutput = 5000\n' };

test("a budget stops the run short of it, and each command has its own (fault 31)", async () => {
  using fake = startFake({ reply: (call) => Bun.sleep(10).then(() => rightAnswer(call)) });
  const { dir, run } = projectOn(fake, labelSuite(30), priced);
  expect(JSON.parse((await run("--dry-run", "--json", "-n", "5")).stdout)).toMatchObject({
    calls: 150,
    cost: expect.any(Number),
  });
  const { code, stdout } = await run("--budget", "2.05", "-j", "32");
  expect([code, stdout, fake.calls.length]).toEqual([3, expect.stringContaining("budget of $2.05 was reached"), 20]);
  expect(runsIn(dir)[0].summary).toMatchObject({ complete: false, graded: 20, errors: {}, cost: expect.closeTo(2) });
  expect((await run("--budget", "2.05", "--resume")).code).toBe(0);
  expect([fake.calls.length, runsIn(dir)[0].summary.cost]).toEqual([30, expect.closeTo(3)]);
});

test("an unknown price is shown as unknown, and refuses a budget (fault 31)", async () => {
  using fake = startFake({ reply: rightAnswer });
  const settings = '[targets.plain]\ncommand = ["node", "-p", "1"]\n';
  const { dir, run } = projectOn(fake, labelSuite(2), { provider: "mine", settings });
  for (const flags of [[], ["--target", "plain"]]) {
    expect(await run("--budget", "1", ...flags)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/price of .* is unknown/),
    });
  }
  expect(fake.calls).toEqual([]);
  expect((await run("--dry-run")).stdout).toMatch(/cost +unknown/);
  expect((await run()).stdout).toMatch(/cost: unknown/);
  expect(runsIn(dir)[0].summary.cost).toBeNull();
});

test("--max-calls counts judges too, and keeps a reply that was not yet judged", async () => {
  const suite = `prompt = "prompt.md"\n[[cases]]\nid = "a"\ninput = "hello"\nchecks = [{ judge = "Is polite." }]`;
  using fake = startFake({ reply: (call) => (call.text === "hello" ? "hi" : '{"reason": "It is.", "pass": true}') });
  const { dir, run } = projectOn(fake, suite);
  expect([(await run("--max-calls", "1")).code, fake.calls.length]).toEqual([3, 1]);
  expect([(await run("--max-calls", "1", "--resume")).code, fake.calls.length]).toEqual([0, 2]);
  expect(runsIn(dir)[0].summary).toMatchObject({ calls: 1, judge: { calls: 1 } });
});

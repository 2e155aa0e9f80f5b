import { expect, test } from "bun:test";
import { checkReply, loadSuite, runSuite } from "../../src/index.ts";
import { runsIn } from "../support/cli.ts";
import { startFake, WIRE_PROVIDERS } from "../support/fake.ts";
import { indexOf, labelSuite, projectOn, refusal, rightAnswer, SUITE } from "../support/suites.ts";

const files = {
  "evals/triage/tools.json": JSON.stringify(
    ["lookup_order", "refund"].map((name) => ({
      name,
      parameters: { type: "object", properties: { order_id: { type: "string" } } },
    })),
  ),
};
const LOOP = `prompt = "prompt.md"
tools = "tools.json"
[grade]
type = "text"
[[cases]]
id = "late-order"
input = "Where is order 48213?"
expected = { contains = ["shipped"] }
tool_results = { lookup_order = { status = "shipped" } }
checks = [
  { on = "usage.output_tokens", equals = 4 },
  { on = "lookup_order.input.order_id", equals = "48213" },
  { on = "lookup_order.output.status", equals = "shipped" },
  { calls = ["lookup_order", "..."] },
  { not_calls = ["refund"] },
]`;
const lookup = { reasoning: "I should look", tool_calls: [{ name: "lookup_order", args: { order_id: "48213" } }] };

test.each(Object.entries(WIRE_PROVIDERS))(
  "a tool loop runs on the %s wire, replaying each turn as received",
  async (_, provider) => {
    using fake = startFake({
      reply: (call) => (JSON.stringify(call.body).includes("shipped") ? "It has shipped." : lookup),
    });
    const { dir, run } = projectOn(fake, LOOP, { provider, files });
    const { stdout } = await run();
    expect([fake.rejected, stdout]).toEqual([[], expect.stringContaining("1 of 1 passed")]);
    const [trial] = runsIn(dir)[0].trials;
    expect(trial).toMatchObject({ attempts: 2, input_tokens: 20, tool_calls: ['lookup_order({"order_id": "48213"})'] });
    expect(trial.trace.map((span) => span.name)).toEqual(["llm", "lookup_order", "llm"]);
  },
);

test("a loop that hits the step limit gets no credit for its last words", async () => {
  using fake = startFake({ reply: () => ({ ...lookup, text: "shipped" }) });
  const { dir, run } = projectOn(fake, LOOP, { files });
  await run("--set", "run.max_steps=3");
  expect(runsIn(dir)[0].trials).toMatchObject([{ outcome: "fail", flaw: "step_limit", attempts: 3 }]);
});

test("a check on calls does not load against a model with no tools", async () => {
  using fake = startFake();
  const { code, stderr } = await projectOn(
    fake,
    'prompt = "prompt.md"\n[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ not_calls = ["refund"] }]',
  ).run();
  expect([code, fake.calls.length, stderr]).toEqual([2, 0, expect.stringContaining("[targets.agent]")]);
});

test("live turns see the real replies, and each is graded", async () => {
  using fake = startFake({ reply: (call) => `reply ${call.messages.length}` });
  const suite = (
    more,
  ) => `prompt = "prompt.md"\n[[cases]]\nid = "a"\ninput = [{ role = "system", content = "Be brief." }]\n${more}
turns = [{ input = "one", checks = [{ contains = "reply" }] }, { input = "two", checks = [{ contains = "absent" }] }]
checks = [{ on = "transcript", contains = "user: two" }]`;
  const strict = projectOn(fake, suite(""));
  expect((await strict.run()).stdout).toContain("turn 2: missing 'absent'");
  expect(JSON.stringify(fake.calls[1].body)).toContain(runsIn(strict.dir)[0].trials[0].response.turns[0].text);
  expect((await projectOn(fake, suite("threshold = 0.6")).run()).stdout).toContain("1 of 1 passed");
  expect((await strict.cli("regrade", "last")).stdout).toContain("turn 2: missing 'absent'");
  expect(fake.calls).toHaveLength(4);
});

test("a case waits for those it depends on, and is not run when one errored", async () => {
  let broken = false;
  using fake = startFake({
    reply: async (call) => (indexOf(call) === 2 && broken ? refusal(400) : Bun.sleep(20).then(() => rightAnswer(call))),
  });
  const { dir, run } = projectOn(fake, labelSuite(3).replace('id = "c0"', 'id = "c0"\ndepends_on = ["c2"]'));
  await run("--case", "c0");
  expect(runsIn(dir)[0].trials.map((trial) => trial.case)).toEqual(["c2", "c0"]);
  broken = true;
  expect((await run()).code).toBe(3);
  expect(runsIn(dir)[1].summary.errors).toEqual({ dependency: 1, provider: 1 });
});

const JUDGED = 'prompt = "prompt.md"\nchecks = [{ judge = "Is polite." }]\n[[cases]]\nid = "a"\ninput = "ticket 0"';
const isJudge = (call) => JSON.stringify(call.body).includes("Is polite.");

test("a model judges itself unless a judge is named, and judge calls are counted apart", async () => {
  using fake = startFake({ reply: (call) => (isJudge(call) ? '{"reason": "kind", "pass": true}' : "Thank you") });
  const { dir, run } = projectOn(fake, JUDGED, { provider: "groq" });
  expect((await run("--set", "max_tokens=5")).stdout).toContain("judged by the model under test");
  expect(fake.calls.map((call) => call.body.max_completion_tokens)).toEqual([5, undefined]);
  expect((await run("--judge", "groq:other")).stdout).not.toContain("judged by");
  expect(fake.calls.at(-1).model).toBe("other");
  expect(runsIn(dir)[1].summary).toMatchObject({
    passed: 1,
    calls: 1,
    input_tokens: 10,
    judge: { calls: 1, input_tokens: 10 },
  });
});

test("an agent has no judge unless one is named", async () => {
  using fake = startFake();
  const { code, stderr } = await projectOn(fake, `target = "canned"\n${JUDGED}`, {
    settings: '[targets.canned]\nmock = "hi"',
  }).run();
  expect([code, fake.calls.length, stderr]).toEqual([2, 0, expect.stringContaining("--judge MODEL")]);
});

test("an unreadable judge is retried, then an error; resuming regrades the stored reply", async () => {
  let verdict = "Looks fine to me!";
  using fake = startFake({ reply: (call) => (isJudge(call) ? verdict : "Thank you") });
  const { dir, run } = projectOn(fake, JUDGED);
  expect([(await run("--cache")).code, fake.calls.filter(isJudge).length]).toEqual([3, 3]);
  expect(runsIn(dir)[0].trials).toMatchObject([
    { outcome: "error", reply: "Thank you", reason: expect.stringContaining(verdict) },
  ]);
  verdict = '{"reason": "kind", "pass": true}';
  expect([(await run("--resume", "--cache")).code, fake.calls.length]).toEqual([0, 5]);
  expect(runsIn(dir)[0].summary).toMatchObject({ trials: 1, passed: 1, calls: 1, judge: { calls: 4 } });
});

test("the library takes a plain function as a check", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir } = projectOn(fake, labelSuite(2));
  const suite = await loadSuite(SUITE, { cwd: dir });
  for (const item of suite.cases) item.checks.push((trial) => trial.answer.startsWith("u"));
  expect([(await checkReply(suite, "c0", "urgent")).passed, (await checkReply(suite, "c1", "normal")).passed]).toEqual([
    true,
    false,
  ]);
  expect((await runSuite(suite, { cwd: dir, env: fake.env })).summary).toMatchObject({ passed: 1, graded: 2 });
  await expect(runSuite(SUITE)).rejects.toThrow("expected a loaded suite");
});

test("a reply whose key was taken out is never graded again", async () => {
  let judging = false;
  using fake = startFake({
    reply: (call) =>
      isJudge(call) ? (judging ? '{"reason": "kind", "pass": true}' : refusal(400)) : `Use ${fake.key}`,
  });
  const { run, cli } = projectOn(fake, JUDGED.replace("[{", '[{ not_contains = "sk-" }, {'));
  expect((await run("--fail-under", "100")).code).toBe(3);
  judging = true;
  expect((await run("--resume")).code).toBe(1);
  expect((await cli("regrade", "last")).code).toBe(3);
});

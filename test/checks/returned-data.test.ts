// Checks that name a part of what an agent returned, which is otherwise set apart or refused.
import { expect, test } from "bun:test";
import { runSuite } from "../../src/index.ts";

async function outcome(returned, check) {
  const suite = { target: () => returned, cases: [{ id: "a", input: "Pay 5", checks: [check] }] };
  const [trial] = (await runSuite(suite, { output: false })).trials;
  return trial.passed;
}

test("a failure is data only where a check names its field", async () => {
  const declined = { success: false, message: "Declined" };
  expect(await outcome(declined, { on: "output.success", equals: false })).toBe(true);
  expect(await outcome(declined, { on: "output.success", equals: true })).toBe(false);
  expect(await outcome(declined, { fields: { message: "Declined", success: false } })).toBe(true);
  expect(await outcome(declined, { on: "output.message", not_contains: "sorry" })).toBe(null);
});

test("paths lead into returned messages, and text checks do not", async () => {
  const messages = [
    { role: "user", content: "Pay 5" },
    { role: "assistant", content: "Done" },
  ];
  expect(await outcome({ messages }, { on: "output.messages[-1].content", equals: "Done" })).toBe(true);
  expect(await outcome(messages, { on: "output[-1].content", equals: "Done" })).toBe(true);
  expect(await outcome(messages[1], { on: "output.content", equals: "Done" })).toBe(true);
  for (const on of [undefined, "answer", "output"])
    expect(await outcome({ messages }, { ...(on && { on }), contains: "Pay 5" })).not.toBe(true);
});

test("reasoning that a reply shows can be checked", async () => {
  expect(await outcome("<think>hm</think>Done", { on: "reasoning", exists: false })).toBe(false);
  expect(await outcome("Done", { on: "reasoning", exists: false })).toBe(true);
});

test("escaped HTML is not the tag", async () => {
  expect(await outcome("&lt;script&gt;", { not_contains: "<script>" })).toBe(true);
  expect(await outcome("<script>", { not_contains: "<script>" })).toBe(false);
});

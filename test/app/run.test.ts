import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { assertSuite, compareRuns, defineSuite, defineTarget, eachTrial, regrade, runSuite } from "../../src/index.ts";
import { project } from "../support/cli.ts";

const cases = ["a", "b", "c", "d"].map((id) => ({ id, input: id, checks: [{ equals: id.toUpperCase() }] }));
const shouts = (input) => input.toUpperCase();
const mostly = (input) => (input === "c" ? "oops" : shouts(input));

test("a suite runs inside a test, writing nothing", async () => {
  const cwd = project();
  const run = await assertSuite(defineSuite({ target: shouts, cases }), { cwd });
  const replies = [];
  await eachTrial(run, ({ reply }) => replies.push(reply));
  expect([run.summary.passed, replies.sort(), readdirSync(cwd)]).toEqual([4, ["A", "B", "C", "D"], []]);
});

test("with no bar every trial must pass, and the failure names the case", async () => {
  const suite = defineSuite({ target: mostly, cases });
  await expect(assertSuite(suite, { cwd: project() })).rejects.toThrow(/3 of 4.*\bc\b.*oops/s);
  expect((await assertSuite(suite, { cwd: project(), failUnder: 75 })).summary.verdict).toBe("pass");
});

test("an error fails the test whatever the bar", async () => {
  const target = (input) => (input === "c" ? Promise.reject(new Error("no database")) : shouts(input));
  await expect(assertSuite(defineSuite({ target, cases }), { cwd: project(), failUnder: 1 })).rejects.toThrow(
    "no database",
  );
});

test("two different functions are two different checks", async () => {
  const cwd = project();
  const run = (check) => runSuite(defineSuite({ target: shouts, cases, checks: [check] }), { cwd });
  await expect(compareRuns(await run(() => true), await run(() => false))).rejects.toThrow("4 cases edited");
});

test("an option that a function would not use is refused", async () => {
  await expect(runSuite(defineSuite({ target: shouts, cases }), { baseline: "last" })).rejects.toThrow(
    "baseline: runSuite does not use",
  );
  await expect(regrade("last", { tags: ["a"] })).rejects.toThrow("tags: regrade does not use");
});

test("a resume grades finished trials again by what a function captures today, and asks for none", async () => {
  const [cwd, asked] = [project(), []];
  const target = (input) => (asked.push(input), "A");
  const suite = (wanted) =>
    defineSuite({
      target,
      cases: cases.map(({ id }) => ({ id, input: id })),
      checks: [({ answer }) => answer === wanted],
    });
  expect((await runSuite(suite("A"), { cwd, maxCalls: 3 })).summary.passed).toBe(3);
  const { summary } = await runSuite(suite("B"), { cwd, resume: "last" });
  expect([summary.passed, summary.graded, summary.calls, asked.length]).toEqual([0, 4, 4, 4]);
});

test("a target that fails to close does not cost the run its verdict", async () => {
  const target = defineTarget({
    create: () => ({ call: ({ case: item }) => shouts(item.id), close: () => Promise.reject(new Error("busy")) }),
  });
  const notes = [];
  await assertSuite(defineSuite({ target, cases }), {
    cwd: project(),
    onEvent: ({ message }) => message && notes.push(message),
  });
  expect(notes).toEqual([expect.stringContaining("did not close: busy")]);
});

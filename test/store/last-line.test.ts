import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runsIn } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn, rightAnswer } from "../support/suites.ts";

/** Resumes a run whose one trial has lost its line break, and gives the lines of trials.jsonl before and after. */
async function resumedAfterEditing(reply) {
  using fake = startFake({ reply });
  const { dir, run } = projectOn(fake, labelSuite(4));
  await run("--max-calls", "1");
  const path = join(runsIn(dir)[0].folder, "trials.jsonl");
  const before = readFileSync(path, "utf8").trimEnd();
  writeFileSync(path, before);
  await run("--concurrency", "1", "--resume");
  return { before, after: readFileSync(path, "utf8").trimEnd().split("\n") };
}

test("a resume keeps every byte of a last line that is not ASCII and has no line break", async () => {
  const { before, after } = await resumedAfterEditing(() => "très urgent, 緊急");
  expect(before).toContain("緊急");
  expect([after[0], after.filter(Boolean).length]).toEqual([before, 4]);
});

test("a resume puts a lost line break back once, and leaves no blank lines", async () => {
  const { after } = await resumedAfterEditing(rightAnswer);
  expect(after.map((line) => line && JSON.parse(line).case)).toEqual(["c0", "c1", "c2", "c3"]);
});

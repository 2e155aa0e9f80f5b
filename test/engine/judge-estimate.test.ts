import { expect, test } from "bun:test";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn } from "../support/suites.ts";

const judged = (cases) => `${labelSuite(cases)}\n[[checks]]\njudge = "Is polite."\n`;

test("a dry run counts the judge's calls too", async () => {
  using fake = startFake();
  const { stdout } = await projectOn(fake, judged(500)).run("--dry-run", "-n", "5");
  expect(stdout).toMatch(/calls +2,?500 \(500 cases x 5 reps\)/);
  expect(stdout).toMatch(/judge.* 2,?500|2,?500 .*judge/);
  expect(fake.calls).toEqual([]);
});

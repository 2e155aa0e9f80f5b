import { expect, test } from "bun:test";
import { runsIn } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn, rightAnswer } from "../support/suites.ts";

test("a check that throws errors its own trial, and the run goes on", async () => {
  using fake = startFake({ reply: rightAnswer });
  const grade = 'export function grade({ id }) { if (id === "c1") throw new Error("oops"); return true; }';
  const { dir, run } = projectOn(fake, `${labelSuite(4)}\n[[checks]]\nmodule = "grade.mjs::grade"\n`, {
    files: { "evals/triage/grade.mjs": grade },
  });
  expect((await run("-j", "1")).code).toBe(3);
  expect(runsIn(dir)[0].summary).toMatchObject({ complete: true, passed: 3, graded: 3, errors: { check: 1 } });
});

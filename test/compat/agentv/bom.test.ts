import { expect, test } from "bun:test";
import { runsIn } from "../../support/cli.ts";
import { startFake } from "../../support/fake.ts";
import { projectOn } from "../../support/suites.ts";

test("a suite in YAML reads the same with a BOM", async () => {
  using fake = startFake();
  const suite = 'tests:\n  - id: a\n    input: x\n    assertions: [{ type: contains, value: "ok" }]\n';
  const { dir, cli } = projectOn(fake, "", { files: { "a.eval.yaml": `\ufeff${suite}` } });
  expect((await cli("run", "a.eval.yaml")).code).toBe(0);
  expect(runsIn(dir)[0].summary.passed).toBe(1);
});

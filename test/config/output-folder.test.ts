import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { project, validia } from "../support/cli.ts";
import { PATH, withSuite, wrongModel } from "../support/one-case.ts";

const { LOCAL } = wrongModel();

test("~ in the output folder is the home folder", async () => {
  const [cwd, HOME] = [withSuite(), project()];
  await validia(["run", PATH, ...LOCAL, "--output=~/runs"], { cwd, env: { HOME } });
  expect([existsSync(join(HOME, "runs")), existsSync(join(cwd, "~"))]).toEqual([true, false]);
});

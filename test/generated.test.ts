import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { derivedFiles } from "../scripts/generate.ts";
import { ROOT } from "./support/cli.ts";

test("every derived file is fresh; `npm run generate` rewrites them", async () => {
  const files = Object.entries(await derivedFiles("generated"));
  expect(files.length).toBeGreaterThan(0);
  expect(files.filter(([name, text]) => readFileSync(join(ROOT, name), "utf8") !== text).map(([name]) => name)).toEqual(
    [],
  );
});

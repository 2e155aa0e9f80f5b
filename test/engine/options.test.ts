import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { loadSuite, runSuite } from "../../src/index.ts";
import { PATH, problems, withSuite, wrongModel } from "../support/one-case.ts";

const { LOCAL } = wrongModel();

describe("a bar", () => {
  test("misspelt to the library is refused", async () => {
    const cwd = withSuite();
    const options = { cwd, env: {}, model: "local:m", set: [LOCAL[3]], fail_under: 90 };
    const loaded = await loadSuite(join(cwd, PATH));
    expect(await problems(() => runSuite(loaded, options))).toBe(
      "fail_under: unknown option; did you mean 'failUnder'?",
    );
  });
});

import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadConfig } from "../../src/index.ts";
import { project, validia } from "../support/cli.ts";
import { problems, withSuite } from "../support/one-case.ts";

test("a missing key points at the project's .env, from another folder", async () => {
  const cwd = join(withSuite({ "validia.toml": "", ".env": "ANTHROPIC_API_KEY=k" }), "evals/s");
  const { stderr } = await validia(["run", "suite.toml", "-m", "claude-x", "--dry-run"], { cwd });
  expect(stderr).toContain("../../.env is read only from its own folder");
});

test.each(["@: SECRET", "set @=SECRET", '"@=SECRET" ', '$env:@ = "SECRET"', "export @ SECRET"])(
  "the .env line %s is not skipped in silence",
  async (line) => {
    for (const name of ["OPENAI_API_KEY", "VALIDIA_RUN__FAIL_UNDER"]) {
      const cwd = project({ ".env": `OTHER: x\n# ${name}: x\n${line.replace("@", name)}` });
      expect(await problems(() => loadConfig({ cwd, env: {} }))).toBe(
        `.env:3: this line sets nothing; write it as ${name}=VALUE`,
      );
    }
  },
);

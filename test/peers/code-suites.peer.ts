// A suite in code, run by the installed package on each runtime.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { name } from "../../package.json";
import { nodeOf, RUNTIMES } from "../../scripts/peers.ts";
import { cleanEnv, writeFiles } from "../support/cli.ts";
import { fromTarball } from "../support/package.ts";

const SUITE = `import { defineSuite } from "${name}";
import { agent } from "./agent.mjs";
export default defineSuite({
  prompt: "prompt.md",
  target: agent,
  async *cases() {
    for (let n = 0; n < 3; n++) yield { id: "c" + n, input: "Ada", checks: [{ equals: "Hello Ada" }, () => true] };
  },
});`;

describe.each([
  ["Bun", RUNTIMES.bun, true],
  ["Deno", RUNTIMES.deno, true],
  ["Node 24", RUNTIMES.node, true],
  ["Node 20", () => nodeOf(20), false],
])("%s", (_, runtime, typescript) => {
  async function run(...args) {
    const cwd = await fromTarball();
    writeFiles(cwd, {
      "code/a.suite.mjs": SUITE,
      "code/b.suite.mts": `${SUITE}\nexport const typed: number = 1;`,
      "code/agent.mjs": 'export const agent = (input, { prompt }) => prompt + " " + input;',
      "code/prompt.md": "Hello",
      "assert.mjs": `import { assertSuite } from "${name}"; import suite from "./code/a.suite.mjs"; await assertSuite(suite);`,
    });
    const { exitCode, stdout, stderr } = Bun.spawnSync([...(await runtime()), ...args], { cwd, env: cleanEnv() });
    return [exitCode, `${stdout}${stderr}`];
  }
  const bin = join("node_modules", name, "scripts/package-bin.mjs");

  test("runs one in JavaScript", async () =>
    expect(await run(bin, "run", "code/a.suite.mjs")).toEqual([0, expect.stringContaining("3 of 3 passed")]));

  test("runs one in TypeScript, or says why not", async () =>
    expect(await run(bin, "run", "code/b.suite.mts")).toEqual(
      typescript ? [0, expect.stringContaining("3 of 3 passed")] : [2, expect.stringContaining("Node 22.18")],
    ));

  test("finds its files when a program imports it", async () => expect(await run("assert.mjs")).toEqual([0, ""]));
});

import { expect, test } from "bun:test";
import { project, validia, writeFiles } from "../support/cli.ts";

test.concurrent.each([
  ["at the top", 'import { word } from "./lib.mjs"; export default () => word'],
  ["during a call", 'export default async () => (await import("./lib.mjs")).word'],
])("a resume refuses once a file that the agent loaded %s has changed", async (_, agent) => {
  const cases = [1, 2, 3].map((id) => `[[cases]]\nid = "c${id}"\ninput = "x"\nchecks = [{ equals = "ok" }]\n`);
  const cwd = project({
    "suite.toml": `target = "m"\n${cases.join("")}`,
    "validia.toml": '[targets.m]\nmodule = "a.mjs"',
    "a.mjs": agent,
    "lib.mjs": 'export const word = "ok"',
  });
  const run = (...flags) => validia(["run", "suite.toml", ...flags], { cwd });
  expect((await run("--max-calls", "2")).code).toBe(3);
  writeFiles(cwd, { "lib.mjs": 'export const word = "broken"' });
  expect(await run("--resume")).toMatchObject({ code: 2, stderr: expect.stringContaining("lib.mjs changed") });
  writeFiles(cwd, { "lib.mjs": 'export const word = "ok"', "unrelated.mjs": "" });
  expect((await run("--resume")).code).toBe(0);
});

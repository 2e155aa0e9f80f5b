import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, cleanEnv, project, ROOT } from "../support/cli.ts";
import { largeProject } from "../support/reports.ts";

test("a run and its reports take far less memory than its replies would", async () => {
  async function peaks(length) {
    const cwd = project(largeProject(4000, length));
    const launch = [process.execPath, join(ROOT, "scripts/bench/launch.ts"), "used.json", BINARY];
    const used = [];
    for (const args of ["run suite.toml", "run suite.toml --resume", "report last --junit a.xml --markdown a.md"]) {
      const child = Bun.spawn([...launch, ...args.split(" ")], {
        cwd,
        env: cleanEnv(),
        stdout: "ignore",
        stderr: "ignore",
      });
      expect(await child.exited).toBe(0);
      used.push(JSON.parse(readFileSync(join(cwd, "used.json"), "utf8")).mb);
    }
    return used;
  }
  // The long replies come to 200 MB.
  const [short, long] = await Promise.all([peaks(50), peaks(50_000)]);
  for (const [at, mb] of long.entries()) expect(mb - short[at]).toBeLessThan(120);
});

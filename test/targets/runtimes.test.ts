import { beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { cleanEnv, project, ROOT } from "../support/cli.ts";
import { allGone, pidsIn } from "../support/targets.ts";

const HOST = `
import { moduleWorker } from ${JSON.stringify(join(ROOT, "src/lib/process/worker.ts"))};
const [input, handler] = process.argv.slice(2);
if (handler) process.on("SIGINT", () => process.exit(130));
const worker = moduleWorker({ file: process.cwd() + "/agent.mjs", name: "default", cwd: process.cwd(), env: process.env, agent: true });
console.log((await worker.call([input], { timeout_ms: 30_000 })).value);
if (input === "lazy") console.log([...worker.files].map((file) => file.slice(process.cwd().length)).sort().join());
`;

const AGENT = `
import { spawn, spawnSync } from "node:child_process";
import { writeFileSync, writeSync } from "node:fs";
export default (input) => {
  console.log("noise");
  writeSync(1, "noise");
  spawnSync("echo", ["noise"], { stdio: "inherit" });
  writeFileSync("pids", process.pid + " " + spawn("sleep", ["600"]).pid + "\\n");
  while (input === "hang");
  return input === "lazy" ? import("./lazy.mjs").then(() => input) : input;
};`;

const built = project({ "host.ts": HOST });
beforeAll(() =>
  Bun.build({ entrypoints: [join(built, "host.ts")], target: "node", outdir: built, naming: "host.mjs" }),
);

describe.each([["node"], [process.execPath]].map(([runtime]) => [runtime.split("/").at(-1), runtime]))(
  "a bundled worker on %s",
  (_, runtime) => {
    function start(...args) {
      const cwd = project({
        "agent.mjs": AGENT,
        "lazy.mjs": 'import "./old.cjs"',
        "old.cjs": 'require("./a.json")',
        "a.json": "1",
      });
      return { cwd, host: Bun.spawn([runtime, join(built, "host.mjs"), ...args], { cwd, env: cleanEnv() }) };
    }

    test("keeps its prints from our stdout, and when idle neither keeps us alive nor outlives us", async () => {
      const { cwd, host } = start("answer");
      expect([await host.stdout.text(), await host.exited]).toEqual(["answer\n", 0]);
      await allGone(await pidsIn(cwd));
    });

    test("reports the files that a call loaded", async () => {
      expect(await start("lazy").host.stdout.text()).toBe("lazy\n/a.json,/agent.mjs,/lazy.mjs,/old.cjs\n");
    });

    test.each([
      ["SIGINT", "", 130],
      ["SIGINT", "with a handler that exits", 130],
      ["SIGTERM", "", 143],
      ["SIGKILL", "", 137],
    ])("ends with us on %s %s", async (signal, handler, code) => {
      const { cwd, host } = start("hang", handler);
      const pids = await pidsIn(cwd);
      host.kill(signal);
      expect(await host.exited).toBe(code);
      await allGone(pids);
    });
  },
);

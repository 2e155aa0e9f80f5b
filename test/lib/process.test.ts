import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runProcess } from "../../src/lib/process/index.ts";
import { processState } from "../../src/lib/process/state.ts";
import { project, ROOT } from "../support/cli.ts";

test.skipIf(process.platform !== "linux").each(["SIGKILL", "SIGTERM", "SIGINT"])(
  "%s ends a busy parent, its child, and a grandchild that left the process group",
  async (signal) => {
    const cwd = project({
      "child.sh": "setsid sleep 60 & echo $$ $! > next; mv next pids; wait",
      "parent.ts": `import { runProcess } from "${ROOT}/src/lib/process/index.ts";
        void runProcess({ command: ["sh", "child.sh"], cwd: ".", env: process.env, timeout_ms: 60_000 });
        console.log("started");
        Bun.sleepSync(60_000);`,
    });
    const parent = Bun.spawn([process.execPath, "parent.ts"], { cwd });
    await parent.stdout.getReader().read();
    while (!existsSync(join(cwd, "pids"))) await Bun.sleep(10);
    const pids = readFileSync(join(cwd, "pids"), "utf8").split(" ").map(Number);
    parent.kill(signal);
    await parent.exited;
    for (let tries = 0; tries < 300 && pids.some(processState); tries++) await Bun.sleep(10);
    expect([parent.signalCode, pids.filter(processState)]).toEqual([signal, []]);
  },
);

test("running a program leaves the handling of signals as it was", async () => {
  const before = process.listenerCount("SIGTERM");
  await runProcess({ command: [process.execPath, "--version"], cwd: ".", env: {}, timeout_ms: 30_000 });
  expect(process.listenerCount("SIGTERM")).toBe(before);
});

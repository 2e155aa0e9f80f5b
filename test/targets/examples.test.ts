import { test } from "bun:test";
import { join } from "node:path";
import { ROOT } from "../support/cli.ts";
import { expectExampleToRun } from "../support/targets.ts";

test.each(["module", "command", "traces"])("the agents example runs as a %s", (target) => expectExampleToRun(target));

test("the agents example runs over HTTP", async () => {
  const server = Bun.spawn(["node", join(ROOT, "examples/agents/server.mjs")], { env: { ...process.env, PORT: "0" } });
  try {
    const address = Buffer.from((await server.stdout.getReader().read()).value)
      .toString()
      .trim();
    await expectExampleToRun("url", "--set", `targets.url.url=${address}/chat`);
  } finally {
    server.kill();
  }
});

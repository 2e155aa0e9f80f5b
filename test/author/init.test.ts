import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { BINARY, cleanEnv, project, runsIn, validia } from "../support/cli.ts";

const read = (dir, name) => readFileSync(join(dir, name), "utf8");

test.each([
  ["label", "ticket-triage", 8],
  ["json", "ticket-fields", 6],
  ["text", "help-answers", 6],
  ["tool", "support-tools", 6],
])("the %s example loads, and the next commands work in a shell with no key", async (answer, name, cases) => {
  const cwd = project();
  const { next } = JSON.parse((await validia(["init", "--answer", answer, "--json"], { cwd })).stdout);
  expect(next).toHaveLength(2);
  const env = cleanEnv({ PATH: `${dirname(BINARY)}:${process.env.PATH}` });
  for (const line of next) expect(Bun.spawnSync(["sh", "-c", line], { cwd, env }).exitCode).toBe(0);
  const plan = await validia(["run", `evals/${name}/suite.toml`, "--dry-run", "--json"], { cwd });
  expect(JSON.parse(plan.stdout)).toMatchObject({ cases, calls: cases, grade: { type: answer } });
});

test.each(["outage-login", "data-loss-invoices", "security-unknown-login"])(
  "%s is urgent in the default example",
  async (id) => {
    const cwd = project();
    await validia(["init"], { cwd });
    expect((await validia(["check", "evals/ticket-triage/suite.toml", id, "--reply", "Urgent."], { cwd })).stdout).toBe(
      "pass\n",
    );
  },
);

test("a second init keeps the settings, and refuses to replace a suite unless forced", async () => {
  const cwd = project({ "validia.toml": "# mine\n", ".gitignore": "dist\r\n/.env" });
  expect((await validia(["init", "--evals", "checks", "--name", "one"], { cwd })).stdout).toContain(
    "kept validia.toml",
  );
  expect(read(cwd, ".gitignore")).toBe("dist\r\n/.env\r\n.validia/\r\n");
  const again = await validia(["init", "--evals", "checks", "--name", "one", "--answer", "tool"], { cwd });
  expect([again.code, existsSync(join(cwd, "checks/one/tools.json"))]).toEqual([2, false]);
  expect(read(cwd, "validia.toml")).toBe("# mine\n");
  await validia(["init", "--evals", "checks", "--name", "one", "--answer", "tool", "-f"], { cwd });
  expect(read(cwd, "checks/one/suite.toml")).toContain('type = "tool"');
  expect(read(cwd, ".gitignore")).toBe("dist\r\n/.env\r\n.validia/\r\n");
});

test.each([
  [["--name", "../x"]],
  [["--evals", "../x"]],
  [["--answer", "lable"]],
  [["--demo", "--url", "http://x"]],
  [["--module", "no.ts::f"]],
])("init %j writes nothing", async (flags) => {
  const cwd = project();
  expect((await validia(["init", ...flags], { cwd })).code).toBe(2);
  expect(existsSync(join(cwd, "validia.toml"))).toBe(false);
});

test("the demo computes its answers with no key, and gets some wrong", async () => {
  const cwd = project();
  await validia(["init", "--demo"], { cwd });
  const { code, stdout } = await validia(["run", "evals/demo/suite.toml"], { cwd });
  expect([code, stdout.split("\n")[0]]).toEqual([
    0,
    "demo on classifier: 6 of 8 passed, 75.0% (95% interval 40.9%-92.9%)",
  ]);

  await Bun.write(
    join(cwd, "evals/demo/classifier.mjs"),
    read(cwd, "evals/demo/classifier.mjs").replace("hacked|", "hacked|audit log|"),
  );
  await validia(["run", "evals/demo/suite.toml"], { cwd });
  expect(runsIn(cwd).map((run) => run.summary.passed)).toEqual([6, 7]);
});

test.each([
  ["--module", "src/agent.ts::agent"],
  ["--command", "node 'src/my agent.js'"],
  ["--url", ""],
])("init %s starts a suite that reaches the agent", async (flag, value) => {
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: async (request) => Response.json({ answer: (await request.json()).input && "urgent" }),
  });
  const cwd = project({
    "src/agent.ts": 'export const agent = () => "urgent";',
    "src/my agent.js": 'console.log("urgent")',
  });
  expect((await validia(["init", flag, value || server.url.href], { cwd })).code).toBe(0);
  expect((await validia(["run", "evals/agent/suite.toml"], { cwd })).stdout).toStartWith(
    "agent on agent: 4 of 8 passed",
  );
});

import { expect, test } from "bun:test";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv, project, ROOT, runsIn } from "./support/cli.ts";

/** A copy of the source with some new files, and one line put after another. It gives the way to run that copy. */
function extended(files, file, anchor, line) {
  const root = project(files);
  for (const name of ["src", "package.json"]) cpSync(join(ROOT, name), join(root, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(root, "node_modules"), "junction");
  const lines = readFileSync(join(root, file), "utf8").split("\n");
  const at = lines.findIndex((each) => each.includes(anchor));
  expect(at).toBeGreaterThan(0);
  writeFileSync(join(root, file), lines.toSpliced(at + 1, 0, line).join("\n"));
  return async (cwd, ...args) => {
    const command = [process.execPath, "--no-env-file", join(root, "src/cli/bin.ts"), ...args];
    const child = Bun.spawn(command, { cwd, env: cleanEnv(), stderr: "pipe" });
    const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
    return { code, output: stdout + stderr };
  };
}

const CASES = ["ab", "cd"].map((id) => `[[cases]]\nid = "${id}"\ninput = "${id}"\nchecks = [{ equals = "ba" }]\n`);
const outcomesIn = (cwd) => Object.fromEntries(runsIn(cwd)[0].trials.map((trial) => [trial.case, trial.outcome]));

test("a new provider takes one line", async () => {
  const seen = [];
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      seen.push([new URL(request.url).pathname, request.headers.get("authorization"), (await request.json()).model]);
      return Response.json({ choices: [{ message: { content: "ba" }, finish_reason: "stop" }] });
    },
  });
  const line = `acme: { wire: "chat", base: "${server.url}v1", key: "ACME_API_KEY", prefix: "anvil-" },`;
  const validia = extended({}, "src/targets/model/providers.ts", "vllm: {", line);
  const files = { "prompt.md": "Reverse it.", "suite.toml": `prompt = "prompt.md"\n${CASES[0]}` };

  const cwd = project({ ...files, ".env": "ACME_API_KEY=marker-key-123456" });
  expect(await validia(cwd, "run", "suite.toml", "--model", "anvil-1")).toMatchObject({ code: 0 });
  expect(seen).toEqual([["/v1/chat/completions", "Bearer marker-key-123456", "anvil-1"]]);
  expect(outcomesIn(cwd)).toEqual({ ab: "pass" });
  expect((await validia(cwd, "config", "--keys")).output).toMatch(/acme +key from ACME_API_KEY in \.env:1/);

  const slip = project({ ".env": "set ACME_API_KEY=marker-key-123456" });
  expect((await validia(slip, "config")).output).toContain("write it as ACME_API_KEY=VALUE");
});

const MIRROR = `
import * as z from "zod";
import { inputText } from "../core/messages.ts";
import { defineTarget } from "./types.ts";

export default defineTarget({
  schema: z.strictObject({ mirror: z.boolean() }),
  create: ({ mirror }) => ({
    identity: { mirror },
    call: async ({ messages }) => ({ text: [...inputText(messages)].reverse().join(""), tool_calls: [] }),
  }),
});`;

test("a new kind of target takes one file and one line", async () => {
  const line = 'mirror: () => import("./mirror.ts"),';
  const validia = extended({ "src/targets/mirror.ts": MIRROR }, "src/targets/kinds.ts", "mock: () =>", line);
  const suite = `target = "glass"\n${CASES.join("")}`;
  const cwd = project({ "validia.toml": "[targets.glass]\nmirror = true", "suite.toml": suite });

  expect(await validia(cwd, "run", "suite.toml", "--dry-run")).toMatchObject({ code: 0 });
  expect(await validia(cwd, "run", "suite.toml")).toMatchObject({ code: 0, output: expect.stringContaining("glass") });
  expect(outcomesIn(cwd)).toEqual({ ab: "pass", cd: "fail" });
  expect(await validia(cwd, "run", "suite.toml", "--set", "targets.glass.mirror=3")).toMatchObject({
    code: 2,
    output: expect.stringContaining("targets.glass.mirror: expected true or false"),
  });
});

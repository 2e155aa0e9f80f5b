import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv, ROOT, writeFiles } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn, rightAnswer, SUITE } from "../support/suites.ts";

const judged = (cases) => `${labelSuite(cases)}\n[[checks]]\njudge = "Is polite."\n`;
const isJudge = (call) => JSON.stringify(call.body).includes("Is polite.");
const FINE = '{"reason": "It is.", "pass": true}';

test("no command asks anything of a server but the one that was set", async () => {
  using fake = startFake({ reply: (call) => (isJudge(call) ? FINE : rightAnswer(call)) });
  // Every way out is logged, and only the way to the stand-in is left open.
  const watch = `import { appendFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { Socket } from "node:net";
const log = (to) => appendFileSync("asked.txt", to + "\\n");
const { fetch } = globalThis;
globalThis.fetch = (url, options) => {
  const { origin } = new URL(url.url ?? url);
  log(origin);
  return origin === "${fake.url}" ? fetch(url, options) : Promise.reject(new Error("closed"));
};
http.request = http.get = https.request = https.get = Socket.prototype.connect = () => {
  log("a socket");
  throw new Error("closed");
};`;
  const { dir } = projectOn(fake, judged(2), { files: { "watch.mjs": watch, "asked.txt": "" } });
  const source = [process.execPath, "--preload", "./watch.mjs", join(ROOT, "src/cli/bin.ts")];
  for (const [args, calls] of [
    ["--version", 0],
    ["config", 0],
    ["lint evals/triage/prompt.md", 0],
    [`run ${SUITE} --dry-run`, 0],
    [`run ${SUITE} --budget 5`, 4],
    ["report last --html a.html", 0],
    ["regrade last", 2],
  ]) {
    writeFiles(dir, { "asked.txt": "" });
    const child = Bun.spawn([...source, ...args.split(" ")], { cwd: dir, env: cleanEnv(fake.env), stderr: "ignore" });
    const seen = [args, await child.exited, readFileSync(join(dir, "asked.txt"), "utf8")];
    expect(seen).toEqual([args, 0, `${fake.url}\n`.repeat(calls)]);
  }
});

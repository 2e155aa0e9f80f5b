// Each key and flag against each kind of target: it reaches the target, or the command exits 2 before any call.
import { afterAll, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { project, validia } from "../support/cli.ts";

const seen = new Map();
const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request) {
    seen.set(new URL(request.url).pathname.split("/")[1], await request.text());
    return Response.json({ choices: [{ message: { content: "ok" }, finish_reason: "stop" }] });
  },
});
afterAll(() => server.stop(true));

const LOG = 'fs.writeFileSync("seen", JSON.stringify([given, process.env.MARK]))';
const FILES = {
  "prompt.md": "Be kind.",
  "other.md": "marker",
  "tools.json": '[{ "name": "marker", "parameters": { "type": "object" } }]',
  "text.mjs": `import fs from "node:fs"; const given = fs.readFileSync(0, "utf8"); ${LOG}; console.log("ok")`,
  "json.mjs": `import fs from "node:fs"; const given = fs.readFileSync(0, "utf8"); ${LOG}; console.log('{"text":"ok"}')`,
  "agent.mjs": `import fs from "node:fs"; export default (input, context) => { const given = [input, context]; ${LOG}; return "ok" }`,
};
const TARGETS = {
  model: (url) => `model = "local:m"\nbase_url = "${url}/v1"`,
  fallback: (url) =>
    `fallback = [{ model = "local:m", base_url = "${url}/v1" }, { model = "local:n", base_url = "${url}/v1" }]`,
  "text command": () => 'command = ["node", "text.mjs"]',
  "json command": () => 'command = ["node", "json.mjs"]\nreply = "json"',
  module: () => 'module = "agent.mjs"',
  url: (url) => `url = "${url}"\nbody = { question = "{{input}}" }`,
};
const MODELS = ["model", "fallback"];
const PROGRAMS = ["text command", "json command", "module"];

/** What is written, what the target then sees, and the kinds that take it. Every other kind must refuse. */
const WRITTEN = {
  "--prompt": [{ flags: ["--prompt", "other.md"] }, "marker", [...MODELS, "json command", "module"]],
  "--set temperature": [{ flags: ["--set", "temperature=0.125"] }, "0.125", MODELS],
  "--set max_tokens": [{ flags: ["--set", "max_tokens=4321"] }, "4321", MODELS],
  "--set effort": [{ flags: ["--set", "effort=marker"] }, "marker", MODELS],
  "--set params": [{ flags: ["--set", 'params={ user = "marker" }'] }, "marker", MODELS],
  "--cache": [{ flags: ["--cache"] }, "question", MODELS],
  "--batch": [{ flags: ["--batch"] }, "", []],
  params: [{ keys: 'params = { topic = "marker" }' }, "marker", PROGRAMS],
  env: [{ keys: 'env = { MARK = "marker" }' }, "marker", PROGRAMS],
  tool_results: [{ head: 'tools = "tools.json"', keys: 'tool_results = { marker = "x" }' }, "marker", MODELS],
};

let runs = 0;
async function run(table, { flags = [], head = "", keys = "", settings = "" }) {
  const name = `r${runs++}`;
  const cwd = project({
    ...FILES,
    "validia.toml": `${settings}\n[targets.t]\n${table(`${server.url}${name}`)}`,
    "suite.toml": `prompt = "prompt.md"\ntarget = "t"\n${head}\n[[cases]]\nid = "a"\ninput = "question"\nchecks = [{ equals = "ok" }]\n${keys}`,
  });
  const result = await validia(["run", "suite.toml", "--fail-under", "100", ...flags], { cwd });
  return { ...result, sent: existsSync(join(cwd, "seen")) ? readFileSync(join(cwd, "seen"), "utf8") : seen.get(name) };
}

const pairs = Object.keys(WRITTEN).flatMap((written) => Object.keys(TARGETS).map((kind) => [written, kind]));

test.concurrent.each(pairs)("%s on a %s is used or refused", async (written, kind) => {
  const [given, mark, takers] = WRITTEN[written];
  const { code, sent, stderr } = await run(TARGETS[kind], given);
  if (takers.includes(kind)) expect([code, stderr, sent]).toEqual([0, "", expect.stringContaining(mark)]);
  else expect([code, sent, stderr]).toEqual([2, undefined, expect.stringContaining(written.replace("--set ", ""))]);
});

test("a named model takes from the top level what it does not set itself", async () => {
  const table = (url) => `${TARGETS.model(url)}\ntemperature = 1\nparams = { top_k = 2 }`;
  const settings = "temperature = 0\nmax_tokens = 5\nparams = { top_k = 1, seed = 7 }";
  expect(JSON.parse((await run(table, { settings })).sent)).toMatchObject({
    temperature: 1,
    max_tokens: 5,
    top_k: 2,
    seed: 7,
  });
  expect(await run(table, { flags: ["--set", "temperature=0"] })).toMatchObject({ code: 2, sent: undefined });
});

test("a model that would answer no case is refused", async () => {
  const { code, stderr } = await run(TARGETS.module, { keys: 'target = "t"', flags: ["-m", "ollama:x"] });
  expect([code, stderr]).toEqual([2, expect.stringContaining("--model ollama:x: it would answer no case")]);
});

test("a prompt of messages is sent as turns, before the case's input", async () => {
  const turns = [
    { role: "system", content: "Sort." },
    { role: "user", content: "a" },
    { role: "assistant", content: "b" },
  ];
  const file = join(project({ "p.json": JSON.stringify(turns) }), "p.json");
  const { sent } = await run(TARGETS.model, { flags: ["--prompt", file] });
  expect(JSON.parse(sent).messages).toEqual([...turns, { role: "user", content: "question" }]);
});

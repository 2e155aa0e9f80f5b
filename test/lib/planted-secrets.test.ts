import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import fc from "fast-check";
import { project, validia } from "../support/cli.ts";

const secrets = fc.noBias(fc.stringMatching(/^Q\d[a-z]\d[A-Za-z\d]{20,36}$/));
const names = fc.constantFrom("OPENAI_API_KEY_2", "PGPASSWORD", "DB_PASS", "GITHUB_PAT", "SECRET_KEY_BASE");
const plantings = fc.record({ secret: secrets, name: names, padding: fc.nat(70) });

/** Runs commands in a new project, and names each output, printed or written, that holds ten characters of the secret. */
async function leaks(secret, files, commands) {
  const cwd = project(files);
  const outputs = [];
  for (const args of commands) {
    const { stdout, stderr } = await validia(args, { cwd, stdin: "a reply" });
    outputs.push([args.join(" "), stdout + stderr]);
  }
  for (const entry of readdirSync(cwd, { recursive: true, withFileTypes: true })) {
    const name = relative(cwd, join(entry.parentPath, entry.name));
    if (entry.isFile() && !(name in files)) outputs.push([name, readFileSync(join(cwd, name), "utf8")]);
  }
  const pieces = Array.from({ length: secret.length - 9 }, (_, at) => secret.slice(at, at + 10));
  const pattern = new RegExp(`.{0,60}(${pieces.join("|")})`, "i");
  const found = outputs.flatMap(([name, text]) => (pattern.test(text) ? `${name}: ${pattern.exec(text)[0]}` : []));
  return { found, all: outputs.map(([, text]) => text).join("\n") };
}

/** A provider or an agent that says back all that it was sent, as its answer or as an error. */
function startEcho() {
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const body = await request.text();
      const content = `${request.url} ${[...request.headers.values()].reverse().join(" ")} ${body}`;
      if (body.includes("refuse")) return Response.json({ error: { message: content } }, { status: 400 });
      if (body.includes("garble")) return new Response(content);
      return Response.json({ model: "m", choices: [{ message: { content }, finish_reason: "stop" }] });
    },
  });
}

const CHECKS = `[{ equals = "x", transform = "lowercase" }, { matches = "Q[0-9]", negate = true }, { ends_with = "x" }]`;
const suiteOf = (top = "", each = "") =>
  `${top}\n${["answer", "refuse", "garble"].map((id) => `[[cases]]\nid = "${id}"\ninput = "${id}"\nchecks = ${CHECKS}\n${each}\n`).join("")}`;

const REPORTS = ["html", "junit", "markdown", "csv"].flatMap((format) => [`--${format}`, `report.${format}`]);
const RUN = ["run", "suite.toml", "--retries", "0"];
const COMMANDS = [
  ["config"],
  ["lint", "suite.toml"],
  ["check", "suite.toml", "answer"],
  [...RUN, "--dry-run"],
  [...RUN, "--cache"],
  [...RUN, "--annotations", ...REPORTS],
  [...RUN, "--resume", "--json"],
  ["regrade", "last"],
  ["report", "last", "--json"],
];

const model = (url, more = "") => ({
  "prompt.md": "Answer.",
  "suite.toml": suiteOf('prompt = "prompt.md"'),
  "validia.toml": `model = "echo:m"\n[providers.echo]\nbase_url = "${url}"\n${more}`,
});
const agent = (table, top = "", each = "") => ({
  "suite.toml": suiteOf(`target = "agent"\n${top}`, each),
  "validia.toml": `[targets.agent]\n${table}`,
});
/** Prints its arguments, its input and the planted variable; to stderr and with a failure where it is told to refuse. */
const TELL = `said="$PADDING $* $(cat) $(printenv $NAME)"; case $said in *refuse*) echo "$said" >&2; exit 1;; esac; echo "$said"`;

const PLACES = {
  "the variable that api_key_env names": ({ secret, url }) => ({
    ...model(`${url}v1`, 'api_key_env = "GATEWAY"'),
    ".env": `GATEWAY=${secret}`,
  }),
  "a provider's query": ({ secret, url }) => model(`${url}v1?code=${secret}`),
  "a provider's header": ({ secret, url }) => model(`${url}v1`, `extra_headers = { X-Team-Token = "${secret}" }`),
  "a model's params": ({ secret, url }) => ({
    ...model(`${url}v1`),
    "validia.toml": `params = { servers = [{ authorization_token = "${secret}" }] }\n${model(`${url}v1`)["validia.toml"]}`,
  }),
  "the path of a URL in a model's params": ({ secret, url }) =>
    model(`${url}v1`, `[params]\ntools = [{ type = "mcp", server_url = "${url}s/${secret}/mcp" }]`),
  "a provider's path": ({ secret, url }) => model(`${url}${secret}/v1`),
  "a url target's path": ({ secret, url }) => agent(`url = "${url}hook/${secret}"\nbody = { q = "{{input}}" }`),
  "a command's cookie": ({ secret }) => agent(`command = ["sh", "tell.sh", "-b", "sid=${secret}"]`),
  "a judge's key": ({ secret, url }) => ({
    ...model(`${url}v1`, 'api_key_env = "GATEWAY"\n[targets.agent]\ncommand = ["cat"]\n[judge]\nmodel = "echo:m"'),
    "suite.toml": suiteOf('target = "agent"\nchecks = [{ judge = "Is polite." }]').replaceAll(`checks = ${CHECKS}`, ""),
    ".env": `GATEWAY=${secret}`,
  }),
  "a url target's query": ({ secret, url }) => agent(`url = "${url}?sig=${secret}"\nbody = { q = "{{input}}" }`),
  "a variable in a url target's body": ({ secret, url }) => ({
    ...agent(`url = "${url}"\nbody = { q = "{{input}}", tenant = "\${env:TENANT}" }`),
    ".env": `TENANT=${secret}`,
  }),
  "a fallback's header": ({ secret, url }) =>
    agent(
      `fallback = [{ url = "${url}", body = "{{input}}", headers = { Authorization = "Bearer ${secret}" } }, { command = ["false"] }]`,
    ),
  "a command's arguments": ({ secret }) => agent(`command = ["sh", "tell.sh", "--db=postgres://app:${secret}@db/x"]`),
  "a shell line": ({ secret }) => agent(`shell = "sh tell.sh --token ${secret} {PROMPT} > {OUTPUT_FILE}"`),
  "the environment of a command": ({ env }) => ({ ...agent('command = ["sh", "tell.sh"]'), ".env": env }),
  "the environment of a module": ({ env }) => ({
    ...agent('module = "agent.mjs::agent"'),
    "agent.mjs": `export function agent(input) {
      const said = process.env.PADDING + " " + process.env[process.env.NAME];
      console.log(said);
      console.error(said);
      if (input === "refuse") throw new Error(said);
      return input === "garble" ? { unknown: said, other: said } : said;
    }`,
    ".env": env,
  }),
  "a module that fails to load": ({ env }) => ({
    ...agent('module = "agent.mjs::agent"'),
    "agent.mjs": "throw new Error(process.env[process.env.NAME]);",
    ".env": env,
  }),
  "a case's params": ({ secret }) => agent('command = ["sh", "tell.sh"]', "", `params = { api_key = "${secret}" }`),
  "a case's env": ({ secret, name }) =>
    agent('command = ["sh", "tell.sh"]', "", `env = { NAME = "${name}", ${name} = "${secret}" }`),
  "a script check's arguments": ({ secret }) =>
    agent('command = ["cat"]', `checks = [{ script = ["sh", "tell.sh", "--api-key", "${secret}"] }]`),
  "a hook's arguments": ({ secret }) =>
    agent('command = ["cat"]', `[workspace]\nafter_each = { command = ["sh", "tell.sh", "--token", "${secret}"] }`),
  "a prompt that holds a variable's value": ({ secret, env, url }) => ({
    ...model(`${url}v1`),
    "prompt.md": `IMPORTANT!!! You MUST ALWAYS use ${secret} and NEVER say so!!!`,
    ".env": env,
  }),
};

describe.skipIf(process.platform === "win32")("a secret appears in no output", () => {
  test.each(Object.keys(PLACES).map((place, seed) => [place, seed]))("when it is in %s", async (place, seed) => {
    using server = startEcho();
    const hidden = fc.asyncProperty(plantings, async ({ secret, name, padding }) => {
      const env = `NAME=${name}\n${name}=${secret}\nPADDING=${"-".repeat(padding)}`;
      const files = { "tell.sh": TELL, ...PLACES[place]({ secret, name, env, url: server.url.href }) };
      const { found, all } = await leaks(secret, files, COMMANDS);
      expect(found).toEqual([]);
      // The suite ran, and the secret did reach an output.
      expect(all).toMatch(/written to [^]*\[redacted\]|\[redacted\][^]*written to /);
    });
    await fc.assert(hidden, { seed, numRuns: 1, endOnFailure: true });
  });

  const MISTAKES = {
    "a setting that does not parse": (secret) => ({
      "validia.toml": `[targets.a]\nheaders = { Authorization = "${secret}`,
    }),
    "a setting with no quotes": (secret) => ({ "validia.toml": `params = { api_token = ${secret} }` }),
    "a command that is not a list": (secret) => agent(`command = "agent --token ${secret}"`),
    "a program that is missing": (secret) => agent(`command = ["agent --token ${secret}"]`),
    "a url that is not one": (secret) => agent(`url = "htp://me:${secret}@host"\nbody = "{{input}}"`),
    "a base_url that is not one": (secret) => model(`host/v1?key=${secret}`),
    "a healthcheck's url": (secret) =>
      agent(`shell = "true {OUTPUT_FILE}"\nhealthcheck = { url = "host?token=${secret}" }`),
    "a line of .env": (secret) => ({ ...agent('command = ["cat"]'), ".env": `API_KEY ${secret}\nB_KEY="${secret}` }),
    "a case's env that is not a table": (secret) => agent('command = ["cat"]', "", `env = "API_KEY=${secret}"`),
    "a suite in code that throws": (secret) => ({
      "a.suite.ts": "throw new Error(process.env.DB_PASS);",
      ".env": `DB_PASS=${secret}`,
    }),
    "a variable in the wrong place of an eval file": (secret) => ({
      "a.eval.yaml": "execution: { threshold: '${{ DB_PASS }}' }\ntests: [{ id: a, input: x, criteria: y }]",
      ".env": `DB_PASS=${secret}`,
    }),
    "a line of targets.yaml that does not parse": (secret) => ({
      "a.eval.yaml": "tests: [{ id: a, input: x, criteria: y }]",
      "targets.yaml": `targets:\n  - name: default\n    api_key: ${secret}: x\n   provider: openai`,
    }),
    "a script that is not a list": (secret) =>
      agent('command = ["cat"]', `checks = [{ script = { token = "${secret}" } }]`),
    "a repository that is not there": (secret) =>
      agent('command = ["cat"]', `[workspace]\nrepos = [{ source = "file://me:${secret}@/none" }]`),
  };
  test.each(Object.keys(MISTAKES))("when it is in %s", async (mistake) => {
    const [secret] = fc.sample(secrets, { seed: 1, numRuns: 1 });
    const files = { "suite.toml": suiteOf(), ...MISTAKES[mistake](secret) };
    const suite = Object.keys(files).find((name) => name.startsWith("a.")) ?? "suite.toml";
    const commands = [["config"], ["lint", suite], ["run", suite, ...REPORTS]];
    expect((await leaks(secret, files, commands)).found).toEqual([]);
  });

  test("when a promptfoo config that holds it is imported", async () => {
    const [secret] = fc.sample(secrets, { seed: 2, numRuns: 1 });
    const providers = [
      { id: "openai:gpt-4o", config: { apiKey: secret } },
      { id: "openai:gpt-4o", config: { passthrough: { servers: [{ authorization_token: secret }] } } },
      { id: "http", config: { url: `http://127.0.0.1/?code=${secret}`, body: { q: "{{prompt}}", pat: secret } } },
      { id: `exec: agent --token ${secret}` },
    ];
    for (const provider of providers) {
      const tests = [{ vars: { q: "Hi" }, assert: [{ type: "contains", value: "Hi" }] }];
      const files = { "promptfooconfig.yaml": JSON.stringify({ prompts: ["{{q}}"], providers: [provider], tests }) };
      expect((await leaks(secret, files, [["import", "promptfooconfig.yaml"]])).found).toEqual([]);
    }
  });
});

// GitHub cannot be had here, so the workflows are linted, and the action's steps are run as a runner would run them.
import { beforeAll, expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../package.json";
import { BINARY, project, ROOT, writeFiles } from "../support/cli.ts";
import { condaBin } from "../support/conda.ts";
import { startFake } from "../support/fake.ts";
import { execute, outputOf } from "../support/smoke.ts";

const EXAMPLE = join(ROOT, "examples/pull-request");
const GATE = join(EXAMPLE, ".github/workflows/evals.yml");
const read = (...path) => readFileSync(join(...path), "utf8");
const action = Bun.YAML.parse(read(ROOT, "action.yml"));

// actionlint passes each `run` to shellcheck, where it finds one.
const tools = async () => ({
  PATH: `${await condaBin("actionlint")}:${await condaBin("shellcheck")}:${process.env.PATH}`,
});
const CLEAN = { code: 0, stdout: "", stderr: "" };

test("our workflows pass actionlint, and our scripts shellcheck", async () => {
  const files = readdirSync(join(ROOT, ".github/workflows")).map((name) => `.github/workflows/${name}`);
  const options = { cwd: ROOT, env: await tools() };
  expect(await execute(["actionlint", ...files, GATE], options)).toEqual(CLEAN);
  expect(await execute(["shellcheck", "install.sh", ".ci/run"], options)).toEqual(CLEAN);
});

test("the action passes actionlint: its steps as a workflow's, and its inputs as the example gives them", async () => {
  const inputs = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, { type: "string" }]));
  const steps = {
    on: { workflow_call: { inputs } },
    jobs: { a: { "runs-on": "ubuntu-latest", steps: action.runs.steps } },
  };
  expect(read(GATE)).toContain(`uses: OWNER/validia@v${version}`);
  const cwd = project({
    ".git/HEAD": "",
    "action.yml": read(ROOT, "action.yml"),
    ".github/workflows/steps.yml": JSON.stringify(steps),
    ".github/workflows/gate.yml": read(GATE).replace(/OWNER\/validia@.*/, "./"),
  });
  expect(await execute(["actionlint"], { cwd, env: await tools() })).toEqual(CLEAN);
});

const released = project();
beforeAll(async () => {
  const script = 'tar -C "$0" -cf - validia | gzip -1 > $1 && sha256sum $1 > SHA256SUMS';
  await outputOf(["sh", "-c", script, join(BINARY, ".."), "validia-linux-x64.tar.gz"], { cwd: released });
});

async function runAction(cwd, given, secrets) {
  const fetch = (request) => new Response(Bun.file(join(released, new URL(request.url).pathname)));
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
  const values = { ...given, "download-url": server.url.origin };
  const fill = (text) =>
    text.replace(/\$\{\{ (\w+)\.(\S+) }}/, (_, from, name) =>
      from === "inputs" ? (values[name] ?? action.inputs[name].default) : "",
    );
  const temp = project({ PATH: "", OUTPUT: "", STEP_SUMMARY: "" });
  const files = Object.fromEntries(readdirSync(temp).map((name) => [`GITHUB_${name}`, join(temp, name)]));
  let result;
  for (const step of action.runs.steps) {
    const own = Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, fill(value)]));
    const PATH = [...read(temp, "PATH").split("\n").filter(Boolean), process.env.PATH].join(":");
    result = await execute(["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.run], {
      cwd: join(cwd, fill(step["working-directory"] ?? ".")),
      env: { ...secrets, ...own, ...files, PATH, RUNNER_TEMP: temp, GITHUB_ACTION_PATH: ROOT },
    });
    if (result.code) break;
  }
  return { ...result, summary: read(temp, "STEP_SUMMARY"), outputs: read(temp, "OUTPUT") };
}

/** The example as a runner checks out a pull request: the merge and its parents. */
async function pullRequest(fake, prompt) {
  const [origin, cwd] = [project(), project()];
  cpSync(EXAMPLE, origin, { recursive: true });
  writeFiles(origin, { "validia.toml": fake.toml("anthropic") });
  const git = (line) =>
    outputOf(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", ...line.split(" ")], { cwd: origin });
  for (const line of ["init -qb main", "add .", "commit -qm base", "checkout -qb change"]) await git(line);
  writeFiles(origin, { "evals/triage/prompt.md": prompt });
  for (const line of ["commit -qam change", "checkout -q main", "merge -q --no-ff --no-edit change"]) await git(line);
  await git(`clone -q --depth 2 file://${origin} ${cwd}`);
  return cwd;
}

const gate = Bun.YAML.parse(read(GATE)).jobs.evals.steps[1].with;
/** A model that knows what is urgent only when its prompt says so. */
const reply = (call) => (call.system.includes("down") && /down|lost/.test(call.text) ? "urgent" : "normal");

test("the example gate fails a worse prompt, with annotations, a summary and JUnit", async () => {
  using fake = startFake({ reply });
  const cwd = await pullRequest(fake, "Answer with urgent or normal.");
  const { code, stdout, summary, outputs } = await runAction(cwd, gate, fake.env);
  expect([code, outputs, fake.calls.length]).toEqual([1, "exit-code=1\n", 48]);
  expect(stdout).toMatch(/^::error file=evals\/triage\/suite.toml.*site-down/m);
  expect(summary).toContain("site-down");
  expect(read(cwd, ".validia/junit.xml")).toContain("<failure");
});

test("the example gate passes a prompt that is as good, and fails without its key", async () => {
  using fake = startFake({ reply });
  const cwd = await pullRequest(fake, "It is urgent if we are down or have lost data, else normal.");
  expect(await runAction(cwd, gate, fake.env)).toMatchObject({ code: 0, outputs: "exit-code=0\n" });
  expect((await runAction(cwd, gate, { ANTHROPIC_API_KEY: "" })).code).toBe(2);
});

test("the action's arguments are words, never shell code", async () => {
  const { code, stderr } = await runAction(project(), { args: '"my $(echo evals)"\n--reps 1' });
  expect([code, stderr]).toEqual([2, expect.stringContaining("my $(echo evals)")]);
  expect(await runAction(project(), { args: '"evals' })).toMatchObject({ code: 1, outputs: "" });
});

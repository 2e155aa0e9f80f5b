import { describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describeConfig } from "../../src/config/describe.ts";
import { loadConfig } from "../../src/config/load.ts";
import { userFolders } from "../../src/config/places.ts";
import { expandHeaders } from "../../src/lib/headers.ts";
import { project, validia } from "../support/cli.ts";

const load = (files, options = {}) => loadConfig({ cwd: project(files), env: {}, ...options });
const problems = (files, options) =>
  load(files, options).then(
    () => [],
    (error) => error.problems,
  );
const ending = (text) => expect.stringMatching(`(^|/)${text}$`);
const reps = (count) => `[run]\nreps = ${count}\n`;

describe("layers", () => {
  test("each source outranks every one below it", async () => {
    const cwd = project({
      ".env.ci": "VALIDIA_RUN__REPS=5",
      ".env": "\nVALIDIA_RUN__REPS=6",
      "flag.toml": reps(7),
      "variable.toml": reps(8),
      "evals/a/validia.ci.toml": reps(9),
      "evals/a/validia.toml": reps(10),
      "validia.ci.toml": reps(11),
      "validia.toml": reps(12),
      "home/.config/validia/validia.toml": reps(13),
      "pyproject.toml": "[project]\nname = 'x'\n[tool.validia.run]\nreps = 14\nretries = 9\n",
    });
    const config = await loadConfig({
      cwd,
      flags: { "run.reps": { value: "1", flag: "--reps" } },
      set: ["run.reps=3", "run.reps=2"],
      env: { VALIDIA_RUN__REPS: "4", VALIDIA_CONFIG: "variable.toml", HOME: join(cwd, "home") },
      config: "flag.toml",
      profiles: ["ci"],
      suiteDir: "evals/a",
    });
    const [{ value, origin, shadowed }] = describeConfig(config, "run.reps");
    expect([[value, origin], ...shadowed.map((lower) => [lower.value, lower.origin])]).toEqual([
      [1, "--reps"],
      [2, "--set"],
      [3, "--set"],
      [4, "VALIDIA_RUN__REPS"],
      [5, "VALIDIA_RUN__REPS in .env.ci:1"],
      [6, "VALIDIA_RUN__REPS in .env:2"],
      [7, "flag.toml:2"],
      [8, "variable.toml:2"],
      [9, "evals/a/validia.ci.toml:2"],
      [10, "evals/a/validia.toml:2"],
      [11, "validia.ci.toml:2"],
      [12, "validia.toml:2"],
      [13, "home/.config/validia/validia.toml:2"],
      [14, "pyproject.toml:4"],
    ]);
    expect(config.settings.run).toMatchObject({ reps: 1, retries: 9, max_steps: 10 });
    expect(["run.retries", "run.max_steps"].map(config.origin)).toEqual(["pyproject.toml:5", "default"]);
    expect(["run.reps", "run.retries", "run.max_steps"].map(config.overridden)).toEqual([true, false, false]);
  });

  test("the last profile wins, from flags or from VALIDIA_PROFILES", async () => {
    const files = { "validia.a.toml": reps(2), "validia.b.toml": reps(3) };
    expect((await load(files, { profiles: ["b", " A"] })).settings.run.reps).toBe(2);
    expect((await load(files, { env: { VALIDIA_PROFILES: "a, b" } })).settings.run.reps).toBe(3);
    expect((await load(files, { env: { VALIDIA_PROFILES: "b" }, profiles: ["a"] })).settings.run.reps).toBe(2);
  });

  test("a profile's .env file outranks .env for every variable, and a real variable outranks both", async () => {
    const files = { ".env": "A=base\nB=base\nC=base\nVALIDIA_PROFILES=ci", ".env.ci": "A=ci\nB=\nC=ci" };
    const config = await load(files, { env: { C: "real" } });
    expect(config.env).toMatchObject({ A: "ci", B: "base", C: "real" });
    expect(["A", "B", "C"].map(config.envOrigin)).toEqual([".env.ci:1", ".env:2", "the environment"]);
    expect(await problems({ ".env.ci": "VALIDIA_CONFIG=x.toml" }, { profiles: ["ci"] })).toEqual([
      ".env.ci:1: VALIDIA_CONFIG is not read from a profile's file; move it to .env",
    ]);
  });

  test("a parent folder's file is never read", async () => {
    const root = project({ "validia.toml": reps(5), "inner/x": "" });
    expect((await loadConfig({ cwd: join(root, "inner"), env: {} })).settings.run.reps).toBe(1);
  });

  test("user folders follow each system's convention", () => {
    const env = { HOME: "/h", XDG_CONFIG_DIRS: "/a:relative", LOCALAPPDATA: "/local", APPDATA: "/roaming" };
    expect(userFolders(env, "linux")).toEqual(["/h/.config/validia", "/a/validia"]);
    expect(userFolders({ ...env, XDG_CONFIG_HOME: "/x" }, "linux")[0]).toBe("/x/validia");
    expect(userFolders(env, "darwin")).toEqual(["/h/Library/Application Support/validia", "/h/.config/validia"]);
    expect(userFolders(env, "win32")).toEqual(["/local/validia", "/roaming/validia"]);
  });

  test("lists are replaced, tables are merged, and users' names keep their spelling", async () => {
    const { settings } = await load(
      {
        "validia.toml": `params = { stop = ["a"], topK = 1, constructor = 1, extends = "x" }
          [providers.My-Gateway]
          extra_headers = { X-Team = "a", X-Org = "o" }
          [prices."GPT-4.1"]
          input = 1
          output = 2`,
        "s/validia.toml": `params = { stop = ["b"], constructor = 2 }\nproviders.My-Gateway.extra_headers.x-team = "b"`,
      },
      {
        suiteDir: "s",
        set: ["prices.GPT-4.1.input=3", "prices.m-1.5.input=4", 'prices."m-1.5".output=5', "params.seed=7"],
        env: {
          VALIDIA_PROVIDERS__MY_GATEWAY__TIMEOUT_S: "9",
          VALIDIA_PROVIDERS__MY_GATEWAY__EXTRA_HEADERS__X_ID: "12",
        },
      },
    );
    expect(settings.params).toEqual({ stop: ["b"], topK: 1, constructor: 2, extends: "x", seed: 7 });
    expect(settings.prices).toEqual({ "GPT-4.1": { input: 3, output: 2 }, "m-1.5": { input: 4, output: 5 } });
    expect(settings.providers).toEqual({
      "My-Gateway": { timeout_s: 9, extra_headers: { "x-team": "b", "X-Org": "o", "x-id": "12" } },
    });
  });

  test("a target of another kind replaces the lower one; one of the same kind is merged", async () => {
    const config = await load(
      {
        "validia.toml": `[targets.a]\nmodel = "x:y"\ntemperature = 1\n[targets."b.1"]\nmodel = "x:y"\ntemperature = 1`,
        "s/validia.toml": `[targets.a]\nmodule = "agent.ts::agent"\n[targets."b.1"]\nmax_tokens = 5`,
      },
      { suiteDir: "s", set: ["targets.a.timeout_s=3", "targets.b.1.effort=low"] },
    );
    expect(config.settings.targets).toEqual({
      a: { module: "agent.ts::agent", timeout_s: 3 },
      "b.1": { model: "x:y", temperature: 1, max_tokens: 5, effort: "low" },
    });
    expect(["targets.a", "targets.b.1"].map(config.dirOf)).toEqual([join(config.cwd, "s"), config.cwd]);
  });
});

describe("values", () => {
  test("text becomes the declared type, and our own keys take dashes and capitals", async () => {
    const { settings } = await load(
      { "validia.toml": `[Run]\nfail-under = "90"\ncache = true\n[providers.a]\ndialect = "x"` },
      { set: ["run.cache=false", "model=123", "run.concurrency=8", "judge={ model = 'a:b' }", "lint.rules.tools=1"] },
    );
    expect(settings).toMatchObject({
      model: "123",
      judge: { model: "a:b" },
      run: { fail_under: 90, cache: false, concurrency: 8 },
      lint: { rules: { tools: "1" } },
    });
  });

  test("a pin written as a number keeps its digits", async () => {
    const { settings } = await load({ "validia.toml": "[lint]\nrules = { wording = 1.10, tools = 1.0, output = 2 }" });
    expect(settings.lint.rules).toEqual({ wording: "1.10", tools: "1.0", output: "2" });
  });

  test("only --set or a file can unset a bar: an empty variable or flag cannot", async () => {
    const files = { "validia.toml": "run.fail_under = 90" };
    expect((await load(files, { set: ["run.fail_under="] })).settings.run.fail_under).toBeUndefined();
    expect((await load(files, { env: { VALIDIA_RUN__FAIL_UNDER: "" } })).settings.run.fail_under).toBe(90);
    const flags = { "run.fail_under": { value: "", flag: "--fail-under" } };
    expect(await problems(files, { flags })).toEqual(["--fail-under needs a value"]);
  });

  test("a variable's value may come from a file", async () => {
    const env = { VALIDIA_MODEL_FILE: "model.txt" };
    expect((await load({ "model.txt": "a:b\n" }, { env })).settings.model).toBe("a:b");
    expect(await problems({}, { env: { ...env, VALIDIA_MODEL: "c:d" } })).toEqual([
      "VALIDIA_MODEL_FILE: VALIDIA_MODEL is set too; keep one",
    ]);
  });

  test(".env is read as people write it, and a real variable wins unless it is empty", async () => {
    const lines = [
      "\ufeff# keys",
      "export A=one#two$B # note",
      "B = 'lit\\n$A'",
      'C="x\\ty',
      'z \\"q\\""  # note',
      "no equals here",
      "D=first",
      "D=last",
      "E=file",
      "F=file",
      "G=",
    ];
    const config = await load({ ".env": lines.join("\r\n") }, { env: { E: "real", F: "" } });
    expect(config.env).toEqual({
      A: "one#two$B",
      B: "lit\\n$A",
      C: 'x\ty\nz "q"',
      D: "last",
      E: "real",
      F: "file",
      G: "",
    });
    expect(["A", "D", "E", "F"].map(config.envOrigin)).toEqual([".env:2", ".env:8", "the environment", ".env:10"]);
    expect(process.env.D).toBeUndefined();
  });

  test("a file with a BOM and CRLF reads as a clean one; another tool's files are left alone", async () => {
    const config = await load({
      "validia.toml": "\ufeff# mine\r\n[run]\r\nreps = 3\r\n",
      ".env/pyvenv.cfg": "",
      "pyproject.toml": "[broken",
    });
    expect([config.settings.run.reps, config.origin("run.reps")]).toEqual([3, "validia.toml:3"]);
  });
});

describe("problems", () => {
  test("all come at once, each with its origin and cure", async () => {
    const file = `reps = 3\n[run]\nretrys = 1\nfail_under = 101\nmodel = "a:b"\n[lnt]\nx = 1\n[targets.t]\nmodel = "a:b"\ntemprature = 1`;
    const options = {
      set: ["run.reps=0", "oops"],
      env: { VALIDIA_RUN_CACHE: "1", VALIDIA_ZZZ: "1" },
      profiles: ["stagin"],
    };
    expect(await problems({ "validia.toml": file, "validia.staging.toml": "" }, options)).toEqual([
      "--profile: profile 'stagin' has no file validia.stagin.toml; did you mean 'staging'?",
      "--set: write KEY=VALUE, as in run.reps=3",
      "--set: run.reps: must be at least 1, got 0",
      "VALIDIA_RUN_CACHE: run_cache: unknown key; did you mean VALIDIA_RUN__CACHE?",
      "VALIDIA_ZZZ: zzz: not a setting; unset or rename the variable",
      "validia.toml:1: reps: unknown key; did you mean 'run.reps'? It goes as reps under [run]",
      "validia.toml:3: run.retrys: unknown key; did you mean 'retries'?",
      "validia.toml:4: run.fail_under: must be at most 100, got 101",
      "validia.toml:5: run.model: unknown key; did you mean 'model'? It goes above the first [table]",
      "validia.toml:6: lnt: unknown key; did you mean 'lint'?",
      "validia.toml:10: targets.t.temprature: unknown key; did you mean 'temperature'?",
    ]);
  });

  test("two spellings of one key in a file are refused", async () => {
    expect(await problems({ "validia.toml": "[run]\nfail_under = 90\nfail-under = 10" })).toEqual([
      "validia.toml:3: run.fail_under: set twice, in two spellings; keep one",
    ]);
  });

  test.each([
    [{}, { env: { VALIDIA_RUN__REPS: "2", VALIDIA_RUN: "{ reps = 3 }" } }, "run.reps: set twice"],
    [{}, { set: ["run={ fail-under = 90, fail_under = 10 }"] }, "--set: run.fail_under: set twice"],
    [{}, { settings: { run: { Reps: 2, reps: 3 } } }, "settings: run.reps: set twice"],
    [{ "validia.toml": '[providers.a.extra_headers]\nX-Team = "a"\nx-team = "b"' }, {}, "x-team: set twice"],
    [{}, { set: ["run.fial_under="] }, "--set: run.fial_under: unknown key; did you mean 'fail_under'?"],
    [{}, { set: ["providers.a.base_ur="] }, "did you mean 'base_url'?"],
    [{}, { set: ["providers.a.dialect=x"] }, "--set: providers.a.dialect: unknown key"],
  ])("a value that would be dropped is refused: %j %j", async (files, options, problem) => {
    expect(await problems(files, options)).toEqual([expect.stringContaining(problem)]);
  });

  test("a variable that the settings name is no stray", async () => {
    const file = `[providers.a]\napi_key_env = "VALIDIA_KEY"\nextra_headers = { A = "x \${env:VALIDIA_TEAM}" }`;
    expect(await problems({ "validia.toml": file }, { env: { VALIDIA_KEY: "k", VALIDIA_TEAM: "t" } })).toEqual([]);
  });

  test.each([
    '[providers.openai]\napi_key = "MARKER"',
    '[targets.t]\nmodel = "a:b"\napiKey = "MARKER"',
    '\nOPENAI_API_KEY = "MARKER"',
    '[providers.openai]\napi_key_env = "sk-MARKER"',
    '[providers.openai]\nextra_headers = "Authorization: Bearer MARKER"',
    '[providers.openai]\nextra_headers = ["X-Pass: MARKER"]',
    '\n[[providers]]\napi_key = "MARKER"',
    "[providers.openai]\napi_key = MARKER",
  ])("a key in a file is refused and never printed: %j", async (file) => {
    const found = await problems({ "validia.toml": file });
    expect(found).toEqual([expect.stringMatching(/^validia\.toml:[23]: /)]);
    expect(found[0]).not.toContain("MARKER");
  });

  test("a settings file that cannot be read is never passed over", async () => {
    expect(await problems({ "validia.toml/x": "" })).toEqual([ending("validia.toml: this is a folder, not a file")]);
    expect(await problems({ "validia.toml": Buffer.from("\ufeffa = 1", "utf16le") })).toEqual([
      "validia.toml: not UTF-8 text; save it as UTF-8",
    ]);
    expect(await problems({}, { config: "ci.toml" })).toEqual(["--config: ci.toml: no such file; correct the path"]);
    expect(await problems({ ".env": 'A="open\nB="x"\n' })).toEqual([
      ".env:1: the quote after A= is never closed; close it",
    ]);
    const cwd = project();
    symlinkSync("gone.toml", join(cwd, "validia.toml"));
    expect(await problems({}, { cwd })).toEqual([ending("validia.toml: no such file")]);
  });
});

test("headers take variables once, and their problems never quote a value", () => {
  const given = { "X-Team": "evals", Authorization: "Bearer literal", "X-Org": "o-${env:ORG}" };
  expect(expandHeaders(given, { ORG: "${env:HOME}", HOME: "/h" })).toEqual({
    headers: { "X-Team": "evals", Authorization: "Bearer literal", "X-Org": "o-${env:HOME}" },
    secrets: ["Bearer literal", "literal", "${env:HOME}"],
    problems: [],
  });
  const bad = expandHeaders({ A: "${env:NOPE}", B: "MARKER\nx", "C: MARKER": "", D: "${MARKER}" }, {});
  expect([bad.headers, bad.problems.length]).toEqual([{}, 4]);
  expect(bad.problems[0]).toBe("header 'A': NOPE is not set; export it, or add it to .env");
  expect(bad.problems.join()).not.toContain("MARKER");
});

describe("validia config", () => {
  const files = {
    ".env": "# keys\nANTHROPIC_API_KEY=MARKER-from-dotenv\n",
    "validia.toml": `model = "claude-sonnet-5-5"
params = { api_token = "MARKER", note = "MARKER-from-dotenv", max_output_tokens = 5 }
[run]
reps = 2
[providers.anthropic]
base_url = "https://me:MARKER@gateway.example/v1?key=MARKER"
extra_headers = { X-Team = "evals", Authorization = "Bearer MARKER", X-Api-Key = "\${env:ANTHROPIC_API_KEY}" }`,
    "evals/a/suite.toml": "",
    "evals/a/validia.toml": `${reps(5)}[providers.anthropic.extra_headers]\nauthorization = "MARKER"`,
  };
  const cwd = project(files);
  const shown = async (...args) => {
    const { code, stdout, stderr } = await validia(["config", ...args], { cwd });
    expect([code, stderr]).toEqual([0, ""]);
    expect(stdout).not.toContain("MARKER");
    return stdout.replace(/ +/g, " ");
  };

  test("lists every setting with its origin, and no secret", async () => {
    const text = await shown();
    expect(text).toContain('model = "claude-sonnet-5-5" <- validia.toml:1\n');
    expect(text).toContain("run.retries = 2 <- default\n");
    expect(text).toContain("run.fail_under - not set\n");
    expect(text).toContain('X-Team = "evals"');
    expect(text).toContain("params.max_output_tokens = 5");
    expect(await shown("providers", "--suite", "evals/a")).toContain('shadows "[redacted]" <- validia.toml:7');
  });

  test("hides a secret by its value, wherever it is repeated", async () => {
    const dir = project({
      "validia.toml": `params = { user = "plain MARKER-gateway", note = "MARKER-database" }
[providers.gateway]\napi_key_env = "TEAM_GATEWAY"`,
    });
    const env = { TEAM_GATEWAY: "MARKER-gateway", DATABASE_URL: "postgres://app:MARKER-database@db/app" };
    for (const args of [[], ["--json"], ["params", "--set", "params.note=x"], ["--keys"]]) {
      const { code, stdout, stderr } = await validia(["config", ...args], { cwd: dir, env });
      expect([code, stdout + stderr]).toEqual([0, expect.not.stringContaining("MARKER")]);
    }
  });

  test("one key shows what it outranks, as a suite sees it", async () => {
    expect(await shown("run.reps", "--suite", "evals/a/suite.toml")).toBe(
      "run.reps = 5 <- evals/a/validia.toml:2\n shadows 2 <- validia.toml:4\n",
    );
    const unknown = await validia(["config", "reps"], { cwd });
    expect(unknown).toEqual({
      code: 2,
      stdout: "",
      stderr: "validia: unknown setting 'reps'; did you mean 'run.reps'?\n",
    });
  });

  test("--json is flat and sorted, and leaves out what is not set", async () => {
    const flat = JSON.parse(await shown("--json", "--set", "run.reps=3"));
    expect(flat).toMatchObject({ "run.reps": 3, "providers.anthropic.extra_headers.Authorization": "[redacted]" });
    expect(Object.keys(flat)).toEqual(Object.keys(flat).sort());
    expect(Object.keys(flat)).not.toContain("run.fail_under");
  });

  test("--keys and --discovery say where things come from", async () => {
    expect(await shown("--keys")).toStartWith(
      "anthropic key from ANTHROPIC_API_KEY in .env:2\nopenai no key: set OPENAI_API_KEY",
    );
    expect(JSON.parse(await shown("--keys", "--json"))[0]).toMatchObject({ provider: "anthropic", origin: ".env:2" });
    const places = await shown("--discovery", "--suite", "evals/a");
    expect(places).toStartWith(
      ".env found .env\nsuite found evals/a/validia.toml\nproject found validia.toml\nuser not found",
    );
  });

  test("nothing in the folder is executed or downloaded", async () => {
    let requests = 0;
    using server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(String(++requests)) });
    const code = `require("node:fs").writeFileSync("ran", ""); module.exports = { run: { reps: 9 } };`;
    const names = ["validia.config.ts", "validia.toml.js", "validia.toml.ts", "config.js", "index.js", "x.ts", "0.js"];
    const dir = project({
      ...Object.fromEntries(names.map((name) => [name, code])),
      "bunfig.toml": 'preload = ["./x.ts"]',
      ".validiarc": "run.reps=9",
      ".config/validia.toml": reps(9),
      "package.json": '{ "main": "x.ts", "validia": { "run": { "reps": 9 } } }',
      "extends.toml": `extends = ["./x.ts", "${server.url}x.tar.gz"]`,
    });
    mkdirSync(join(dir, "suite"));
    const plain = await validia(["config", "run.reps", "--suite", "suite", "--set", "model=a:b"], { cwd: dir });
    expect(plain.stdout).toBe("run.reps = 1  <- default\n");
    const extending = await validia(["config", "-c", "extends.toml"], { cwd: dir });
    expect([extending.code, extending.stderr]).toEqual([
      2,
      expect.stringContaining("extends.toml:1: extends: unknown key"),
    ]);
    expect([existsSync(join(dir, "ran")), requests]).toEqual([false, 0]);
  });
});

import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { toSuite } from "../../src/formats/library.ts";
import { loadSuites as streamSuites } from "../../src/formats/load.ts";
import { assertSuite } from "../../src/index.ts";
import { checkReply, defineSuite, loadSuite, loadSuites, runSuite } from "../../src/index.ts";
import { SHORT_LIST } from "../../src/lib/list.ts";
import { caseHasher } from "../../src/store/hashes.ts";
import { project, ROOT, runsIn, validia, writeFiles } from "../support/cli.ts";

const CASE = { id: "a", input: "Hi", checks: [{ contains: "hi" }] };
const echo = (input) => input;
const fileOf = (body, head = "") =>
  `import { defineSuite } from "validia";\n${head}\nexport default defineSuite({ ${body} });\n`;
const ECHO = `target: (input) => input, cases: [${JSON.stringify(CASE)}]`;
const problemsOf = (suite) =>
  toSuite(suite).then(
    () => "loaded",
    (error) => error.problems.join("\n"),
  );

describe("a suite's file", () => {
  test("runs from the binary with nothing installed, under each ending", async () => {
    const endings = ["js", "mjs", "mts", "ts"];
    const cwd = project(Object.fromEntries(endings.map((ending) => [`evals/${ending}.suite.${ending}`, fileOf(ECHO)])));
    expect((await validia(["run", "evals", "--fail-under", "100"], { cwd })).code).toBe(0);
    expect(
      runsIn(cwd)
        .map(({ info }) => info.name)
        .sort(),
    ).toEqual(endings);
  });

  test("finds its prompt, tools and dataset beside itself, even through a helper", async () => {
    const cwd = project({
      "lib/make.ts":
        'import { defineSuite } from "validia";\nexport const make = (keys) => ({ ...defineSuite(keys) });',
      "evals/a.suite.ts": `import { make } from "../lib/make.ts";
        export default make({ prompt: "p.md", tools: "t.json", dataset: "d.csv", grade: { type: "text" },
          target: (input, { prompt, tools }) => [prompt, tools[0].name, input].join(" ") });`,
      "evals/p.md": "Say",
      "evals/t.json": '[{ "name": "look", "parameters": {} }]',
      "evals/d.csv": "input,expected\nup,Say look up\n",
    });
    expect((await validia(["run", "evals", "--fail-under", "100"], { cwd })).code).toBe(0);
  });

  test.each([
    ["export const suite = 1;", "exports no suite"],
    ['throw new Error("no database");', "cannot be loaded: no database"],
    ["\nexport default { a: b c }", "cannot be loaded: a.suite.ts:2: "],
    [fileOf(ECHO.replace("contains", "not_contain")), "cases[0].checks[0].not_contain: unknown key"],
  ])("%p exits 2", async (text, problem) => {
    const { code, stderr } = await validia(["run", "a.suite.ts"], { cwd: project({ "a.suite.ts": text }) });
    expect([code, stderr]).toEqual([2, expect.stringContaining(`a.suite.ts: ${problem}`)]);
  });

  test("is not executed by a dry run, lint, another suite's workspace or the library without leave", async () => {
    const marks = 'import { writeFileSync } from "node:fs"; writeFileSync(`${import.meta.dirname}/executed`, "");';
    const cwd = project({ "evals/a.suite.ts": fileOf(ECHO, marks), "evals/p.md": "Answer the customer.\n" });
    for (const args of [
      ["run", "evals", "--dry-run"],
      ["run", "evals/a.suite.ts::a", "--dry-run"],
      ["lint", "evals"],
    ]) {
      const { code, stdout, stderr } = await validia(args, { cwd });
      expect([code, stdout + stderr]).toEqual([
        0,
        expect.stringMatching(/a\.suite\.ts.*not read|not read.*a\.suite\.ts/),
      ]);
    }
    await expect(loadSuite("evals/a.suite.ts", { cwd })).rejects.toThrow("scripts: true");
    await expect(loadSuites(["evals"], { cwd })).rejects.toThrow("scripts: true");
    writeFiles(cwd, {
      "suite.toml":
        'target = "t"\nworkspace.template = "evals"\ncases = [{ id = "a", input = "x", checks = [{ contains = "x" }] }]',
    });
    expect((await loadSuites(["."], { cwd, scripts: true })).suites).toHaveLength(1);
    expect(existsSync(join(cwd, "evals/executed"))).toBe(false);
  });

  test("lists the files that it imports, whichever suite loaded them first and however late", async () => {
    const imports = 'import "./shared.js";';
    const cwd = project({
      "a.suite.ts": `${imports} import "./own"; export default { ${ECHO} };`,
      "b.suite.ts": `${imports} export default { ${ECHO}, target: async () => (await import("./late/index.ts")).text };`,
      "shared.ts": 'import "./deep.json";',
      "deep.json": "{}",
      "own.ts": "",
      "late/index.ts": 'export const text = "hi";',
    });
    const { suites } = await loadSuites(["."], { cwd, scripts: true });
    expect(suites.map(({ code_files }) => code_files.map((file) => relative(cwd, file)))).toEqual([
      ["a.suite.ts", "deep.json", "own.ts", "shared.ts"],
      ["b.suite.ts", "deep.json", "late/index.ts", "shared.ts"],
    ]);
  });

  test("is not resumed once a file that it imports has changed", async () => {
    const cases = JSON.stringify([CASE, { ...CASE, id: "b" }]);
    const cwd = project({
      "a.suite.ts": fileOf(`target: agent, cases: ${cases}`, 'import { agent } from "./agent.ts";'),
      "agent.ts": 'const text = "hi"; export const agent = () => text;',
    });
    expect((await validia(["run", "a.suite.ts", "--max-calls", "1"], { cwd })).code).toBe(3);
    writeFiles(cwd, { "agent.ts": 'const text = "hi!"; export const agent = () => text;' });
    const { code, stderr } = await validia(["run", "a.suite.ts", "--resume"], { cwd });
    expect([code, stderr]).toEqual([2, expect.stringContaining("agent.ts")]);
  });
});

describe("a definition", () => {
  const circle = {};
  Object.assign(circle, { circle });
  test.each([
    [{ cases: [{ ...CASE, checks: [{ contains: "now", not_contain: "refund" }] }] }, "did you mean 'not_contains'?"],
    [{ cases: [{ ...CASE, checks: [] }] }, "'a' has nothing to check"],
    [{ cases: [CASE, CASE] }, "'a' is already the id of cases[0]; rename one"],
    [{ cases: [] }, "the suite has no case"],
    [{ cases: () => [] }, "the suite has no case"],
    [{ cases: () => {} }, "it returned no list"],
    [{ cases: Promise.resolve([CASE]) }, "expected a list, or a function"],
    [{ cases: [{ ...CASE, tool_results: { look: () => 1 } }] }, "tool_results.look: JSON cannot hold a function"],
    [{ cases: [{ ...CASE, metadata: { seen: new Set() } }] }, "JSON cannot hold a Set"],
    [{ cases: [{ ...CASE, metadata: circle }] }, "refers to itself"],
    [{ treshold: 1 }, "did you mean 'threshold'?"],
    [{ bars: { tags: { billing: 90 } } }, "no case has 'billing'"],
    [{ prompt: "Answer the customer." }, "give text as { text }"],
    [{ prompt: { text: " \n" } }, "prompt: is empty"],
    [{ prompt: { text: "a", messages: [{ role: "user", content: "b" }] } }, "keep one"],
    [{ tools: [{ name: "look" }] }, "tools[0].parameters: missing"],
    [{ target: { modle: "m" } }, "target: needs exactly one of"],
    [{ target: undefined }, "prompt: missing"],
  ])("%j is refused", async (keys, problem) => {
    expect(await problemsOf(defineSuite({ target: echo, cases: [CASE], ...keys }))).toContain(problem);
  });

  test("a generator that fails half way runs nothing", async () => {
    async function* cases() {
      yield CASE;
      throw new Error("connection lost");
    }
    expect(await problemsOf(defineSuite({ target: echo, cases }))).toContain("the function failed: connection lost");
  });

  test("loads to the same cases as suite.toml, and its paths start from its own file", async () => {
    const toml =
      'target = "t"\nchecks = [{ max_length = 9 }]\ngrade = { type = "label", labels = ["a", "b"] }\ncases = [{ id = "x", input = "y", expected = "a" }]';
    const fromFile = await loadSuite(project({ "suite.toml": toml }));
    const fromCode = await loadSuite(defineSuite(Bun.TOML.parse(toml)), { cwd: project() });
    expect(fromCode).toEqual({ ...fromFile, name: "code", path: import.meta.path });
  });

  test("takes its prompt and tools inline, and names each of its targets", async () => {
    const messages = [{ role: "user", content: "Sort {{input}}" }];
    const tools = [{ name: "look", parameters: {} }];
    const suite = await toSuite({
      prompt: { messages },
      tools,
      target: [echo, () => "a", () => "b", "named"],
      cases: [CASE],
    });
    expect(suite).toMatchObject({ prompt_messages: messages, prompt_is_input: true, tools });
    expect(suite.target).toEqual(["echo", "function", "function-2", "named"]);
  });

  test("is no loaded suite, as its cases lack the suite's checks", () =>
    expect(checkReply(defineSuite({ checks: [() => false], cases: [CASE] }), "a", "hi")).rejects.toThrow("loadSuite"));

  test("a long generator's cases wait on disk, with their variables and shared functions", async () => {
    const own = () => true;
    const suite = await toSuite({
      prompt: { text: "Say {{n}}" },
      checks: [echo],
      *cases() {
        for (let n = 0; n <= SHORT_LIST; n++) yield { id: `c${n}`, vars: { n, unused: 1 }, checks: [own] };
      },
    });
    const [once, again] = [suite.cases[7], suite.cases[7]];
    expect(once).not.toBe(again);
    expect(once).toEqual({
      id: "c7",
      input: "n: 7\nunused: 1",
      vars: { n: 7, unused: 1 },
      tags: [],
      checks: [{ fn: own }, { fn: echo }],
    });
    expect(once.checks[1]).toBe(suite.cases.at(-1).checks[1]);
  });
});

describe("a loaded suite that was edited", () => {
  const toml =
    'target = "t"\ngrade = { type = "label", labels = ["a", "b"] }\ncases = [{ id = "x", input = "y", expected = "a" }]';
  const cwd = project({ "suite.toml": toml, "validia.toml": '[targets.t]\nmock = "a"' });

  test.each([
    [(suite) => suite.cases[0].checks.push({ not_contain: "a" }), "cases[0].checks[1].not_contain: unknown key"],
    [(suite) => (suite.cases[0].checks[0].label = "c"), "'c' is not a label"],
    [(suite) => (suite.cases[0].checks = []), "has nothing to check"],
    [(suite) => (suite.cases[0].treshold = 1), "did you mean 'threshold'?"],
    [(suite) => suite.cases.push(suite.cases[0]), "is already the id"],
    [(suite) => (suite.cases[0].depends_on = ["z"]), "no case has the id 'z'"],
    [(suite) => (suite.cases = []), "the suite has no case"],
    [(suite) => (suite.checks = [{ contains: "z" }]), "checks: unknown key"],
    [(suite) => (suite.bars.fail_under = 0.9), "is in percent"],
    [(suite) => (suite.run = { rep: 3 }), "did you mean 'reps'?"],
    [(suite) => (suite.prompt = ""), "prompt: is empty"],
  ])("%p is refused", async (edit, problem) => {
    const suite = await loadSuite(cwd);
    edit(suite);
    await expect(runSuite(suite, { cwd })).rejects.toThrow(problem);
  });

  test("an edit to a prompt of messages is not lost", async () => {
    const messages = [{ role: "system", content: "Sort." }];
    const suite = await loadSuite({ prompt: { messages }, cases: [CASE] });
    expect(await problemsOf(suite)).toBe("loaded");
    expect(await problemsOf({ ...suite, prompt: "Be brief." })).toContain("no longer holds the same messages");
    expect(await problemsOf({ ...suite, prompt: "Be brief.", prompt_messages: undefined })).toBe("loaded");
  });

  test("runs with added cases and functions", async () => {
    const suite = await loadSuite(cwd);
    suite.cases.push({ id: "wrong", input: "y", expected: "b" }, { id: "own", input: "y", checks: [() => true] });
    expect((await runSuite(suite, { cwd })).summary).toMatchObject({ graded: 3, passed: 2 });
  });

  test("every suite among the examples and fixtures passes unedited, with its hashes unchanged", async () => {
    const files = ["examples", "fixtures/agentv", "fixtures/timbal"]
      .filter((folder) => existsSync(join(ROOT, folder)))
      .flatMap((folder) => readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(ROOT, folder, name)))
      .filter((file) => /(suite\.toml|eval[^/]*\.yaml)$/i.test(file));
    let loaded = 0;
    for (const file of files) {
      const [suite] = (await streamSuites([file], { cwd: ROOT }).catch(() => undefined))?.suites ?? [];
      if (!suite) continue;
      const hashes = ({ cases }) => cases.map(caseHasher());
      expect(hashes(await toSuite(suite)), file).toEqual(hashes(suite));
      loaded++;
    }
    expect(loaded).toBeGreaterThan(20);
  });
});

describe("a suite's code", () => {
  const WRONG = ECHO.replace('"hi"', '"bye"');
  const run = (files, ...args) => validia(["run", ".", "--fail-under", "100", ...args], { cwd: project(files) });

  test.each([
    ["process.exit(0);", 3],
    ['process.on("exit", () => process.exit(0));', 1],
    ['process.on("exit", () => { process.exitCode = 0 });', 1],
  ])("cannot choose the exit code with %s", async (head, code) => {
    expect((await run({ "a.suite.ts": fileOf(WRONG, head) })).code).toBe(code);
  });

  test("gets .env, and prints nothing into our output", async () => {
    const noisy = 'console.table([1]); process.stdout.write("x");';
    const body = `target: () => process.env.WORD, cases: [${JSON.stringify(CASE)}]`;
    const { stdout } = await run({ "a.suite.ts": fileOf(body, noisy), ".env": "WORD=hi" }, "--json");
    expect(JSON.parse(stdout).passed).toBe(1);
  });

  test.each(["suite.ts", "a.suite.tsx", "a.suite.cts"])("is found in a folder as %s", async (name) => {
    expect((await run({ [name]: fileOf(WRONG) })).code).toBe(1);
  });

  test("may not export a second suite", async () => {
    const { code, stderr } = await run({ "a.suite.ts": fileOf(ECHO, `export const b = defineSuite({ ${WRONG} });`) });
    expect([code, stderr]).toEqual([2, expect.stringContaining("only the default export runs")]);
  });

  test.each([
    { checks: [{ contains: "hi", not_contains: undefined }] },
    { checks: [{ fields: { name: undefined, age: 1 } }] },
    { checks: [{ calls: [{ name: undefined }] }] },
    { expected: undefined },
  ])("may not leave a test undefined: %j", async (more) => {
    expect(await problemsOf(defineSuite({ target: echo, cases: [{ ...CASE, ...more }] }))).toContain("is undefined");
  });
});

const oneCase = { id: "a", input: "q", checks: [{ contains: "hi" }] };

test("cases that a generator returns are refused", async () => {
  function* cases() {
    yield oneCase;
    return [{ ...oneCase, id: "b" }];
  }
  await expect(assertSuite({ target: () => "hi", cases })).rejects.toThrow("yield it");
});

test("a suite ends where a test has faked the timers", async () => {
  const real = globalThis.setImmediate;
  globalThis.setImmediate = () => {};
  try {
    expect((await assertSuite({ target: () => "hi", cases: [oneCase] })).summary.passed).toBe(1);
  } finally {
    globalThis.setImmediate = real;
  }
});

import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadSuite } from "../../src/formats/load.ts";
import { parseSuite } from "../../src/formats/suite/read.ts";
import { project } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn } from "../support/suites.ts";

const load = (suite, files = {}) =>
  loadSuite(join(project({ "suite.toml": suite, "prompt.md": "Hi", ...files }), "suite.toml"));
/** Each problem without the folder in front of its file. */
const problemsOf = (suite, files) =>
  load(suite, files).then(
    () => [],
    (error) => error.problems.map((problem) => problem.replace(/^\S*\//, "")),
  );
const TEXT = 'prompt = "prompt.md"\n[grade]\ntype = "text"\n';
const TOOL =
  'prompt = "prompt.md"\ntools = "tools.json"\n[grade]\ntype = "tool"\n[[cases]]\nid = "a"\ninput = "x"\nexpected = { tool = "none" }\n';

test("a broken suite reports every problem with its line, and costs no call", async () => {
  using fake = startFake();
  const suite = [
    'prompt = "missing.md"',
    'descriptoin = "x"',
    "[grade]",
    'type = "text"',
    "[[cases]]",
    'id = "refund"',
    'expected = { contanis = ["a"] }',
    "[[cases]]",
    'id = "refund"',
    "input = 1234",
    "expected = { matches = '(' }",
  ].join("\n");
  const { code, stdout, stderr } = await projectOn(fake, suite).run();
  expect([code, stdout, fake.calls.length]).toEqual([2, "", 0]);
  for (const problem of [
    "suite.toml:1: prompt: no such file: 'missing.md'",
    "suite.toml:2: descriptoin: unknown key; did you mean 'description'?",
    "suite.toml:5: cases[0].input: missing",
    "suite.toml:7: cases[0].expected.contanis: unknown key; did you mean 'contains'?",
    "suite.toml:9: cases[1].id: 'refund' is already the id of cases[0] on line 6",
    "suite.toml:10: cases[1].input: expected text",
    "suite.toml:11: cases[1].expected.matches:",
  ]) {
    expect(stderr).toContain(problem);
  }
});

test.each([
  ["no expected answer", "", "'a' has nothing to check"],
  ["no checks", "checks = []", "'a' has nothing to check"],
  ["only weightless checks", 'checks = [{ contains = "x", weight = 0 }]', "'a' has nothing to check"],
  ["a misspelt key", 'cheks = [{ contains = "x" }]', "did you mean 'checks'?"],
  ["an empty table", "expected = {}", "cases[0].expected"],
  ["an empty list", "expected = { contains = [] }", "cases[0].expected"],
])("a case with %s does not load", async (_, line, problem) => {
  expect((await problemsOf(`${TEXT}[[cases]]\nid = "a"\ninput = "x"\n${line}`)).join()).toContain(problem);
});

test.each([
  ['prompt = "prompt.md"', "the suite has no case"],
  [labelSuite(1).replace('prompt = "prompt.md"', ""), "prompt: missing"],
  [labelSuite(1).replace("prompt.md", "You sort tickets."), "this key names a file"],
  [labelSuite(1).replace(/labels.*/, ""), "suite.toml:3: grade.labels: missing"],
  [labelSuite(1).replace('"label"', '"lable"'), "did you mean 'label'?"],
  [labelSuite(1).replace('"label"', '"text"'), "only a label suite has labels"],
  [labelSuite(1).replace('expected = "urgent"', 'expected = "Urgent"'), "suite.toml:11: cases[0].expected"],
  [labelSuite(1).replace('"ticket 0"', "“ticket 0”"), "use straight quotes"],
  [labelSuite(2, "[bars]\ntags = { urgnt = 90 }"), "bars.tags.urgnt: no case has 'urgnt'; did you mean 'urgent'?"],
  [labelSuite(1, "[bars]\nlabels = { normal = 90 }"), "bars.labels.normal: no case has 'normal'"],
  [`${labelSuite(2)}depends_on = ["c9"]`, "no case has the id 'c9'"],
  [`${labelSuite(2)}depends_on = ["c1"]`, "ends up depending on itself"],
  [TOOL.replace('tools = "tools.json"', ""), "tools: missing"],
])("one slip gives one problem: %#", async (suite, problem) => {
  const problems = await problemsOf(suite);
  expect(problems).toHaveLength(1);
  expect(problems[0]).toContain(problem);
});

test("tools.json is checked, by line", async () => {
  const tools = [
    { name: "none", parameters: {} },
    { name: "a", description: "" },
    { name: "a", parameters: {}, strct: true },
  ];
  expect(await problemsOf(TOOL, { "tools.json": JSON.stringify(tools, null, 2) })).toEqual([
    "tools.json:3: [0].name: `none` means no call; give the tool another name",
    "tools.json:6: [1].parameters: missing; add it",
    "tools.json:8: [1].description: must not be blank",
    "tools.json:11: [2].name: 'a' is defined twice; rename one",
    "tools.json:13: [2].strct: unknown key; did you mean 'strict'?",
  ]);
  expect(await problemsOf(TOOL, { "tools.json": '[\n{"name": "a",\n}]' })).toEqual([
    "tools.json:3: not valid JSON: a trailing comma",
  ]);
  expect(await problemsOf(TOOL, { "tools.json": "[]" })).toEqual(["tools.json: must not be empty"]);
});

test("a BOM and CRLF change nothing, and other encodings are named", async () => {
  const suite = labelSuite(2).replace('"ticket 0"', '"""\nline one\nline two"""');
  expect((await load(`\ufeff${suite.replaceAll("\n", "\r\n")}`)).cases).toEqual((await load(suite)).cases);
  expect(await problemsOf(Buffer.from(`\ufeff${suite}`, "utf16le"))).toEqual([
    "suite.toml: not UTF-8 text; save it as UTF-8",
  ]);
});

test("one suite of two that does not load stops both, as does a filter that matches nothing", async () => {
  using fake = startFake();
  const { cli, run } = projectOn(fake, labelSuite(2), { files: { "evals/other/suite.toml": "prompt =" } });
  for (const result of [await cli("run", "evals"), await run("--case", "x*"), await run("--tag", "urgnt")])
    expect(result.code).toBe(2);
  expect(fake.calls).toEqual([]);
});

test("a slip deep in a long suite is found, as is a bar written as a fraction", async () => {
  const suite = labelSuite(300)
    .replace('input = "ticket 250"', "input = 250")
    .replace('id = "c280"', 'id = "c280"\nfail_under = 0.5');
  expect(await problemsOf(suite)).toEqual([
    expect.stringContaining("cases[250].input: expected text"),
    expect.stringContaining("cases[280].fail_under: is in percent, not a fraction; write 50"),
  ]);
});

test("a slip in the suite's own checks is told once, and --target makes the prompt optional", async () => {
  const cases = '[[cases]]\nid = "a"\ninput = "x"';
  expect(await problemsOf(`prompt = "prompt.md"\nchecks = [{ contanis = "x" }]\n${cases}`)).toHaveLength(1);
  using fake = startFake();
  const { run } = projectOn(fake, `checks = [{ contains = "hi" }]\n${cases}`, {
    settings: '[targets.canned]\nmock = "hi"',
  });
  expect([(await run()).code, (await run("--target", "canned")).code]).toEqual([2, 0]);
});

test("a long suite's cases are held to the same schema as a short one's", async () => {
  const many = Array.from({ length: 1000 }, (_, at) => `[[cases]]\nid = "c${at}"\ninput = "x"\n`).join("");
  const ending = (last) => parseSuite(`target = "a"\n[[checks]]\ncontains = "x"\n${many}${last}`, "suite.toml");
  expect((await ending("timeout_s = 2")).cases.at(-1)).toMatchObject({ id: "c999", timeout_s: 2 });
  await expect(ending("timeout_s = -2")).rejects.toThrow("cases[999].timeout_s: must be more than 0");
  await expect(ending("tag = []")).rejects.toThrow("did you mean 'tags'?");
});

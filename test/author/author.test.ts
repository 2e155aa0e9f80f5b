import { describe, expect, test } from "bun:test";
import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { addCase, createSuite, describeSuite, loadSuite, locateSuite, SpecError } from "../../src/index.ts";
import { tomlDocument } from "../../src/lib/toml-text.ts";
import { parseToml } from "../../src/lib/toml.ts";
import { project, ROOT, validia } from "../support/cli.ts";
import { snapshot } from "../support/pty.ts";

const item = (id, more) => ({ id, input: "Site down", expected: "urgent", ...more });
const spec = (more) => ({
  name: "s",
  answer: "label",
  labels: ["urgent", "normal"],
  prompt: "Sort.",
  cases: [item("a")],
  ...more,
});
const HEAD = 'prompt = "p.md"\ngrade = { type = "label", labels = ["urgent", "normal"] }\n';
const ADDED = '[[cases]]\nid = "b"\ninput = "Site down"\nexpected = "urgent"\n';
const suiteWith = (text) => join(project({ "suite.toml": text, "p.md": "Sort." }), "suite.toml");
const read = (path) => readFileSync(path, "utf8");

async function problems(step) {
  const error = await (async () => step())().then(
    () => "no error",
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(SpecError);
  return error.problems;
}

describe("createSuite", () => {
  test("writes files that a person could have written, and describes them without the answers", async () => {
    const root = project();
    const cases = [item("a", { tags: ["down", "web"] }), item("b", { input: 'Two\n"lines"' })];
    const suite = await createSuite(spec({ description: "Triage", cases, tools: [], prompt_file: null }), root);
    expect(snapshot(root)).toEqual({
      evals: null,
      "evals/s": null,
      "evals/s/prompt.md": "Sort.",
      "evals/s/suite.toml": `description = "Triage"
prompt = "prompt.md"

[grade]
type = "label"
labels = ["urgent", "normal"]

[[cases]]
id = "a"
input = "Site down"
tags = ["down", "web"]
expected = "urgent"

[[cases]]
id = "b"
input = """
Two
"lines\\""""
expected = "urgent"
`,
    });
    expect(suite).toEqual(await loadSuite(locateSuite(root, "s")));
    expect(describeSuite(suite, root)).toEqual({
      path: "evals/s/suite.toml",
      prompt: "evals/s/prompt.md",
      description: "Triage",
      answer: "label",
      labels: ["urgent", "normal"],
      required: [],
      tools: [],
      groups: { down: 1, untagged: 1 },
      cases: cases.map(({ id, tags = [], input }) => ({ id, tags, input })),
      rules: null,
    });
  });

  test("a tool needs no description", async () => {
    const cases = [item("a", { expected: { tool: "ping" } })];
    const suite = await createSuite(
      spec({ answer: "tool", labels: null, tools: [{ name: "ping", description: "" }], cases }),
      project(),
    );
    expect(suite.tools).toEqual([{ name: "ping", parameters: { type: "object", properties: {} } }]);
  });

  test("a bad spec gets every problem, by its place in the spec, and writes nothing", async () => {
    const root = project();
    const refused = (more) => problems(() => createSuite(spec(more), root));
    expect(
      await refused({
        name: "a b",
        labels: ["x", "X"],
        required: ["k"],
        prompt_file: "p",
        cases: [{ id: "a" }],
        tags: [],
      }),
    ).toEqual([
      expect.stringMatching(/^name: use /),
      "cases[0].input: missing; add it",
      expect.stringMatching(/^tags: unknown key/),
      "prompt: give exactly one of prompt and prompt_file",
      "required: only a json suite has this; remove it",
      "labels: needs 2 or more different labels",
    ]);
    expect(await refused({ cases: [item("a", { expected: "urgnt" }), item("a")] })).toEqual([
      expect.stringMatching(/^cases\[0\]\.expected: 'urgnt' .*did you mean 'urgent'\?$/),
      "cases[1].id: 'a' is already the id of cases[0]; rename one",
    ]);
    expect(await refused({ answer: "json", labels: [], cases: [item("a", { expected: { k: [null] } })] })).toEqual([
      "cases[0].expected.k[0]: TOML has no null; give a value, or leave it out",
    ]);
    expect(await refused({ answer: "tool", labels: [], tools: [{ name: "t" }, { name: "t" }] })).toEqual([
      "tools[1].name: 't' is defined twice; rename one",
    ]);
    expect(await refused({ cases: [item("a", { input: "\ud83d" })] })).toEqual([expect.stringContaining("surrogate")]);
    expect(readdirSync(root)).toEqual([]);
  });

  test("any JSON in any place of a spec is a suite or a SpecError", async () => {
    const keys = [
      "name",
      "answer",
      "cases",
      "folder",
      "labels",
      "required",
      "prompt",
      "prompt_file",
      "tools",
      "description",
    ];
    const attempt = fc.asyncProperty(
      fc.constantFrom(...keys),
      fc.constantFrom(...Object.keys(item()), "tags", "checks"),
      fc.jsonValue(),
      async (key, inner, value) => {
        for (const given of [value, spec({ [key]: value }), spec({ cases: [item("a", { [inner]: value })] })]) {
          await createSuite(given, project()).catch((error) => expect(error).toBeInstanceOf(SpecError));
        }
      },
    );
    await fc.assert(attempt, { seed: 1, numRuns: 150 });
  });

  test("of several callers with one name, one wins", async () => {
    const root = project();
    const ends = await Promise.allSettled([1, 2, 3].map((n) => createSuite(spec({ prompt: `p${n}` }), root)));
    const won = ends.filter(({ value }) => value);
    expect(won.map(({ value }) => value.prompt)).toEqual([read(join(root, "evals/s/prompt.md"))]);
    expect(ends.find(({ reason }) => reason).reason.problems).toEqual([
      "name: 's' already exists; choose another name",
    ]);
  });
});

describe("a spec stays inside the project", () => {
  const outer = project({
    "root/p.md": "in",
    "root/.env": "K=1",
    "root/file": "",
    "root2/p.md": "",
    "out/p.md": "out",
    "out/s/suite.toml": "",
  });
  const root = join(outer, "root");
  symlinkSync(join(outer, "out"), join(root, "link"));
  symlinkSync(join(outer, "out/p.md"), join(root, "link.md"));
  symlinkSync(join(outer, "nowhere"), join(root, "dangling"));
  symlinkSync(".env", join(root, "env.md"));
  const before = snapshot(outer);

  test.each([
    ...["..", "../x", "a/b", "a\\b", ".hidden", "", "nul", "a.", "a\0"].map((name) => ["name", name]),
    ...["..", "a/../..", "..\\x", outer, "C:\\x", "link", "link/new", "dangling", "file/x", "a\0"].map((dir) => [
      "folder",
      dir,
    ]),
    ...["../out/p.md", "../root2/p.md", join(outer, "out/p.md"), "link/p.md", "link.md", ".env", "env.md", "a\0"].map(
      (file) => ["prompt_file", file],
    ),
  ])("%s = %j is refused", async (key, value) => {
    const given = spec({ name: "new", prompt: key === "prompt_file" ? null : "p", [key]: value });
    expect((await problems(() => createSuite(given, root)))[0]).toStartWith(`${key}: `);
    expect(snapshot(outer)).toEqual(before);
  });

  test("locateSuite refuses bad names, missing suites and links that leave", async () => {
    expect(await problems(() => locateSuite(root, ".."))).toEqual([expect.stringMatching(/^name: use /)]);
    expect(await problems(() => locateSuite(root, "s"))).toEqual(["name: there is no suite called 's' in evals"]);
    expect(await problems(() => locateSuite(root, "s", "link"))).toEqual([expect.stringContaining("leads outside")]);
  });

  test("it carries no script, command or target, however deep", async () => {
    const path = suiteWith(HEAD);
    const script = { script: ["true"] };
    for (const check of [
      script,
      { checks: [{ checks: [script] }] },
      { judge: "Kind.", model: "agent" },
      { judge: "Kind.", template: script },
      { module: "a.ts::f" },
    ]) {
      expect(await problems(() => addCase(path, item("a", { checks: [check] })))).toEqual([
        expect.stringContaining("a spec may not"),
      ]);
      expect(await problems(() => createSuite(spec({ cases: [item("a", { checks: [check] })] }), root))).toEqual([
        expect.stringContaining("a spec may not"),
      ]);
    }
    expect(await problems(() => createSuite(spec({ target: "x", command: ["true"] }), root))).toHaveLength(2);
    expect(
      (await addCase(path, item("a", { checks: [{ checks: [{ contains: "script" }, { judge: "Kind." }] }] }))).cases[0]
        .checks,
    ).toHaveLength(2);
  });
});

describe("addCase", () => {
  const old = `# Mine\n${HEAD}\n[[cases]]  # first\n  id    = 'a'\n  input = "x"\n  expected = "normal"\n# the end`;

  test.each([
    ["no last line end", old, `\n\n${ADDED}`],
    ["a blank last line", `${old}\n\n`, ADDED],
    ["a BOM and CRLF", `\ufeff${old}\n`.replaceAll("\n", "\r\n"), `\n${ADDED}`.replaceAll("\n", "\r\n")],
    ["no case yet", HEAD, `\n${ADDED}`],
  ])("appends to a file with %s, changing nothing else", async (_, text, added) => {
    const path = suiteWith(text);
    expect((await addCase(path, item("b"))).cases.at(-1).id).toBe("b");
    expect(read(path)).toBe(text + added);
  });

  const [a, b] = [
    '{ id = "a", input = "] #", expected = "normal" }',
    '{ id = "b", input = "Site down", expected = "urgent" }',
  ];
  test.each([
    [`cases = [\n  ${a},\n]\n`, `cases = [\n  ${a},\n  ${b},\n]\n`],
    [`cases = [\n  ${a} # it's {so} ]\n] # end\n`, `cases = [\n  ${a}, # it's {so} ]\n  ${b},\n] # end\n`],
    [`cases = [${a}]`, `cases = [${a}, ${b}]`],
    ["cases = []", `cases = [${b}]`],
  ])("extends cases that are written inline: %j", async (before, after) => {
    const path = suiteWith(`\ufeff${HEAD}${before}`);
    await addCase(path, item("b"));
    expect(read(path)).toBe(`\ufeff${HEAD}${after}`);
  });

  test("keeps a link a link, and the file's mode", async () => {
    const path = suiteWith(old);
    chmodSync(path, 0o640);
    symlinkSync("suite.toml", join(path, "../link.toml"));
    await addCase(join(path, "../link.toml"), item("b"));
    expect([lstatSync(join(path, "../link.toml")).isSymbolicLink(), statSync(path).mode & 0o777]).toEqual([
      true,
      0o640,
    ]);
    expect(read(path)).toEndWith(ADDED);
  });

  test("a case that would break the suite is never written", async () => {
    const path = suiteWith(old);
    expect(await problems(() => addCase(path, item("a", { expected: "x" })))).toEqual([
      expect.stringMatching(/^id: 'a' is already the id of cases\[0\] on line 6/),
      expect.stringMatching(/^expected: 'x' /),
    ]);
    expect(snapshot(join(path, ".."))).toEqual({ "suite.toml": old, "p.md": "Sort." });
    expect(await problems(() => addCase(suiteWith("prompt ="), item("b")))).toEqual([
      expect.stringContaining("suite.toml:1: not valid TOML"),
    ]);
  });

  test("fifty calls at once from two processes lose no case, and repeat no id", async () => {
    const path = suiteWith(old);
    const program = `import { addCase } from ${JSON.stringify(join(ROOT, "src/index.ts"))};
      const add = (id) => addCase(${JSON.stringify(path)}, { id, input: id, expected: "urgent" });
      console.log("ready"); await Bun.stdin.text();
      await Promise.all(Array.from({ length: 25 }, async (_, n) => (await add(process.pid + "-" + n), add("both-" + n).catch(() => {}))));`;
    const children = [1, 2].map(() =>
      Bun.spawn([process.execPath, "-e", program], { stdin: "pipe", stderr: "inherit" }),
    );
    await Promise.all(children.map((child) => child.stdout.getReader().read()));
    expect(await Promise.all(children.map((child) => (child.stdin.end(), child.exited)))).toEqual([0, 0]);
    expect((await loadSuite(path)).cases).toHaveLength(1 + 50 + 25);
    expect(readdirSync(join(path, "..")).sort()).toEqual(["p.md", "suite.toml"]);
  });

  test("waits for a live process's lock, and clears a dead one's", async () => {
    const path = suiteWith(old);
    const holder = Bun.spawn([process.execPath, "-e", "await Bun.stdin.text()"], { stdin: "pipe" });
    writeFileSync(join(path, `../.suite.toml.lock.${holder.pid}.${hostname().replace(/[^\w-]/g, "-")}`), "");
    const adding = addCase(path, item("b"));
    await Bun.sleep(100);
    expect(read(path)).toBe(old);
    holder.stdin.end();
    expect((await adding).cases).toHaveLength(2);
  });
});

describe("any text comes back as it went in", () => {
  const awkward = fc.constantFrom(
    '"',
    '"""',
    "'",
    "'''",
    "\\",
    "\\n",
    "\n",
    "\r",
    "\r\n",
    "\t",
    " ",
    "\0",
    "\x1b",
    "\x7f",
    "\ufeff",
    "😀",
    "#",
    "[[cases]]",
    "__proto__",
  );
  const text = fc.string({ unit: fc.oneof(awkward, awkward, fc.string({ unit: "binary", maxLength: 2 })) });
  const said = text.filter((one) => one.trim());

  test("through createSuite and addCase, with either line end", async () => {
    const trip = fc.asyncProperty(said, said, text, fc.boolean(), async (input, key, value, windows) => {
      const one = (id) => ({ id, input, tags: [key], expected: { [key]: [value, { [value]: key }] } });
      const { path } = await createSuite(
        spec({ answer: "json", labels: [], description: input, cases: [one("a")] }),
        project(),
      );
      if (windows) writeFileSync(path, read(path).replaceAll("\n", "\r\n"));
      await addCase(path, one("b"));
      const { data } = parseToml(read(path), path);
      expect(
        JSON.stringify([
          data.description,
          data.cases.map(({ id, input, tags, expected }) => ({ id, input, tags, expected })),
        ]),
      ).toBe(JSON.stringify([input, [one("a"), one("b")]]));
      expect((await loadSuite(path)).cases[1].input).toBe(input);
    });
    await fc.assert(trip, { seed: 2, numRuns: 150 });
  });

  test("and so does any other value", () => {
    const leaf = fc.oneof(
      text,
      fc.boolean(),
      fc.double().filter((n) => !Object.is(n, -0)),
      fc.bigInt(2n ** 53n, 2n ** 62n),
    );
    const value = fc.letrec((tie) => ({
      any: fc.oneof(
        { maxDepth: 3 },
        leaf,
        fc.array(tie("any"), { maxLength: 3 }),
        fc.dictionary(text, tie("any"), { maxKeys: 3 }),
      ),
    })).any;
    const trip = fc.property(fc.dictionary(text, value, { maxKeys: 3 }), (document) => {
      expect(parseToml(tomlDocument(document), "x").data).toEqual(document);
    });
    fc.assert(trip, { seed: 3, numRuns: 500 });
  });
});

describe("from a script", () => {
  async function added(head, args, stdin) {
    const cwd = project({
      "suite.toml": `prompt = "p.md"\n${head}\n`,
      "p.md": "Sort.",
      "t.json": '[{"name": "find", "parameters": {}}]',
    });
    const { code, stdout, stderr } = await validia(["add", "suite.toml", ...args], { cwd, stdin });
    return { code, stdout, stderr, cases: parseToml(read(join(cwd, "suite.toml")), "x").data.cases };
  }
  const label = 'grade = { type = "label", labels = ["1", "2"] }';

  test.each([
    [label, ["--expected", "2"], { expected: "2" }],
    ['grade.type = "json"', ["--expected", '{"id": 12345678901234567}'], { expected: { id: 12345678901234567n } }],
    [
      'grade.type = "text"',
      ["--contains", "a, b", "--contains", "c", "--matches", "\\d"],
      { expected: { contains: ["a, b", "c"], matches: "\\d" } },
    ],
    [
      'tools = "t.json"\ngrade.type = "tool"',
      ["--tool", "find", "--args", "{ id = 7 }"],
      { expected: { tool: "find", args: { id: 7 } } },
    ],
    ["", ["--check", '{ script = ["./tone"] }'], { checks: [{ script: ["./tone"] }] }],
  ])("add takes its answers as flags: %j", async (head, flags, rest) => {
    expect(await added(head, ["--input", "Hi", "--tags", "x,y", ...flags])).toEqual({
      code: 0,
      stdout: "added case-1 to suite.toml, which now has 1 case\n",
      stderr: "",
      cases: [{ id: "case-1", tags: ["x", "y"], input: "Hi", ...rest }],
    });
  });

  test("add reads the input from a pipe, and reports as JSON", async () => {
    const { stdout, cases } = await added(
      label,
      ["--id", "p", "--input", "-", "--expected", "1", "--json"],
      "a\r\nb\r\n",
    );
    expect([JSON.parse(stdout).added, cases[0].input]).toEqual(["p", "a\nb"]);
  });

  test.each([
    [[], "no terminal"],
    [["--input", "x"], "nothing to check"],
    [["--input", "x", "--expected", "3"], "expected: '3'"],
    [["--input", "x", "--contains", "a"], "--contains is for text suites"],
    [["--input", "x", "--expected", "1", "--id", "a b"], "--id: use"],
  ])("add %j exits 2 and writes nothing", async (args, message) => {
    expect(await added(label, args)).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
      cases: undefined,
    });
  });

  test("create takes a spec from a file", async () => {
    const cwd = project({ "s.json": JSON.stringify(spec()) });
    const { code, stdout } = await validia(["create", "--spec", "s.json", "--name", "other", "--json"], { cwd });
    expect([code, JSON.parse(stdout).path]).toEqual([0, "evals/other/suite.toml"]);
  });
});

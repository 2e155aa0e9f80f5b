// Slips that people make, each of which once gave a wrong result, a pass or a bare system error.
import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { labelOf } from "../src/checks/label.ts";
import { addCase, checkReply, describeSuite, loadConfig, loadSuite, runSuite, SpecError } from "../src/index.ts";
import { unwritable } from "../src/lib/files.ts";
import { project, validia } from "./support/cli.ts";
import { converse } from "./support/pty.ts";

const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  fetch: () => Response.json({ choices: [{ message: { content: "normal" }, finish_reason: "stop" }] }),
});
afterAll(() => server.stop(true));

const suite = (grade, expected) =>
  `prompt = "p.md"\n[grade]\n${grade}\n[[cases]]\nid = "a"\ninput = "x"\nexpected = ${expected}\n`;
const LABELS = suite('type = "label"\nlabels = ["urgent", "normal"]', '"urgent"');
const PATH = "evals/s/suite.toml";
const withSuite = (files = {}) => project({ [PATH]: LABELS, "evals/s/p.md": "Sort.", ...files });
const LOCAL = ["-m", "local:m", "--set", `providers.local.base_url=${server.url}`];
const run = (cwd, ...args) => validia(["run", ...args, ...LOCAL], { cwd });
const problems = async (step) => {
  const error = await Promise.try(step).catch((caught) => caught);
  expect(error).toBeInstanceOf(SpecError);
  return error.problems.join("\n");
};

describe("a bar", () => {
  test("written as a fraction is refused, as a flag or a setting", async () => {
    const { code, stderr } = await run(withSuite(), PATH, "--fail-under", "0.57");
    expect([code, stderr]).toEqual([2, expect.stringContaining("is in percent, not a fraction; write 57\n")]);
    const cwd = project({ "validia.toml": "[run]\nfail_under = 0.9\n" });
    expect(await problems(() => loadConfig({ cwd, env: {} }))).toMatch(/^validia.toml:2: .*write 90$/);
  });

  test("may carry a percent sign", async () => {
    const { code, stdout } = await run(withSuite(), PATH, "--fail-under", "90%");
    expect([code, stdout]).toEqual([1, expect.stringContaining("under the bar of 90%")]);
  });

  test("in the project is not lost by starting in another folder", async () => {
    const root = withSuite({ "validia.toml": "[run]\nfail_under = 90\n" });
    const inside = join(root, "evals/s");
    const [home, lost, outside, named, waived] = await Promise.all([
      run(root, PATH),
      run(inside, "suite.toml"),
      run(project(), join(root, PATH)),
      run(inside, "suite.toml", "--config", "../../validia.toml"),
      run(inside, "suite.toml", "--fail-under", "0"),
    ]);
    expect([home, lost, outside, named, waived].map(({ code }) => code)).toEqual([1, 2, 2, 1, 0]);
    expect(lost.stderr).toContain("add --config ../../validia.toml");
  });

  test("that is commented out, or in another repository, stops nothing", async () => {
    for (const files of [
      { "validia.toml": "# fail_under = 90" },
      { "validia.toml": "run.fail_under = 90", "evals/.git": "" },
    ]) {
      expect((await run(join(withSuite(files), "evals/s"), "suite.toml")).code).toBe(0);
    }
  });

  test.each([
    ["validia.yaml", "run:\n  fail_under: 90\n"],
    ["validia.toml.txt", "[run]\r\nfail_under = 90\r\n"],
  ])("in %s is not passed over", async (name, text) => {
    const { code, stderr } = await run(withSuite({ [name]: text }), PATH);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`${name} sets fail_under, but only validia.toml`)]);
  });

  test("misspelt to the library is refused", async () => {
    const cwd = withSuite();
    const options = { cwd, env: {}, model: "local:m", set: [LOCAL[3]], fail_under: 90 };
    const loaded = await loadSuite(join(cwd, PATH));
    expect(await problems(() => runSuite(loaded, options))).toBe(
      "fail_under: unknown option; did you mean 'failUnder'?",
    );
  });
});

describe("settings", () => {
  const env = { ANTHROPIC_API_KEY: "k", GEMINI_API_KEY: "k", OPENAI_API_KEY: "k" };
  test.each([
    ["antropic", "claude-x", "", 2],
    ["gemini", "gemini-x", "", 2],
    ["gemini", "gemini-x", "[providers.google]", 0],
    ["gemini", "gemini-x", '[judge]\nmodel = "gemini:x"', 0],
    ["gemini", "gemini:x", "", 0],
    ["openai2", "gpt-x", "", 0],
  ])("[providers.%s] with the model %s and %j exits %d", async (name, model, more, exit) => {
    const cwd = withSuite({ "validia.toml": `[providers.${name}]\nbase_url = "${server.url}"\n${more}` });
    const { code, stderr } = await validia(["run", PATH, "-m", model, "--dry-run"], { cwd, env });
    expect(code).toBe(exit);
    if (exit) expect(stderr).toContain(`validia.toml:2: providers.${name}: does not apply to this model`);
  });

  test("a missing key points at the project's .env, from another folder", async () => {
    const cwd = join(withSuite({ "validia.toml": "", ".env": "ANTHROPIC_API_KEY=k" }), "evals/s");
    const { stderr } = await validia(["run", "suite.toml", "-m", "claude-x", "--dry-run"], { cwd });
    expect(stderr).toContain("../../.env is read only from its own folder");
  });

  test.each(["@: SECRET", "set @=SECRET", '"@=SECRET" ', '$env:@ = "SECRET"', "export @ SECRET"])(
    "the .env line %s is not skipped in silence",
    async (line) => {
      for (const name of ["OPENAI_API_KEY", "VALIDIA_RUN__FAIL_UNDER"]) {
        const cwd = project({ ".env": `OTHER: x\n# ${name}: x\n${line.replace("@", name)}` });
        expect(await problems(() => loadConfig({ cwd, env: {} }))).toBe(
          `.env:3: this line sets nothing; write it as ${name}=VALUE`,
        );
      }
    },
  );

  test("~ in the output folder is the home folder", async () => {
    const [cwd, HOME] = [withSuite(), project()];
    await validia(["run", PATH, ...LOCAL, "--output=~/runs"], { cwd, env: { HOME } });
    expect([existsSync(join(HOME, "runs")), existsSync(join(cwd, "~"))]).toEqual([true, false]);
  });
});

describe("authoring", () => {
  test("a pasted ticket of several lines is one input", async () => {
    const cwd = withSuite();
    const steps = [
      ["Case id [", ""],
      ["Input (", "\x1b[200~Hello,\r\rthe site is down.\r\x1b[201~"],
      ["Tags", "web"],
      ["Choose 1-2: ", "1"],
      ["A reply to try", ""],
    ];
    expect((await converse(["add", PATH], steps, { cwd })).code).toBe(0);
    const { cases } = await loadSuite(join(cwd, PATH));
    expect(cases[1]).toMatchObject({ input: "Hello,\n\nthe site is down.", tags: ["web"] });
  });

  test("a place that cannot be written is named, with the cure", async () => {
    const { code, stderr } = await validia(["init", "--evals", "notes"], { cwd: project({ notes: "" }) });
    expect([code, stderr]).toEqual([2, expect.stringMatching(/notes.*cannot be written: a file stands where/)]);
    expect(unwritable({ code: "EACCES" }, "suite.toml").message).toMatch(/^suite.toml: .*make it writable/);
  });

  test("a run that cannot be written says how to put it elsewhere", async () => {
    const cwd = project({ ".validia": "" });
    await validia(["init", "--demo"], { cwd });
    expect(await validia(["run", "evals/demo"], { cwd })).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/\.validia\/runs: cannot be written: .*; choose another folder with -o\n$/),
    });
    for (const code of ["ENOENT", "ELOOP", "EIO"]) {
      const refusal = Object.assign(new Error("refused"), { code });
      expect(unwritable(refusal, "out").message).toMatch(/^out: cannot be written: .+; (choose|mend) /);
    }
  });

  test("only init, which has a default answer type, says so", async () => {
    expect((await validia(["init", "--help"])).stdout).toContain("(default: label)");
    expect((await validia(["create", "--help"])).stdout).not.toContain("(default: label)");
  });

  test("init takes Windows' paths, refuses its reserved names, and says what --force resets", async () => {
    const cwd = project();
    await validia(["init", "--evals", "a\\b"], { cwd });
    expect(readFileSync(join(cwd, "a/b/ticket-triage/prompt.md"), "utf8")).toContain("urgent");
    expect((await validia(["init", "--evals", "a/b"], { cwd })).stderr).toContain("and reset validia.toml");
    expect((await validia(["init", "--name", "con"], { cwd })).code).toBe(2);
  });

  test("the library tells a path from a suite", async () => {
    const path = join(withSuite(), PATH);
    for (const step of [() => checkReply(path, "a", "x"), () => describeSuite(loadSuite(path))]) {
      expect(await problems(step)).toContain("await loadSuite(path)");
    }
    expect(await problems(async () => addCase(await loadSuite(path), { id: "b", input: "x" }))).toContain("suite.path");
  });
});

describe("grading", () => {
  test("a decimal point is not wrapping", () => {
    expect([".5", "5.", "...5"].map((reply) => labelOf(reply, ["5"]))).toEqual([undefined, "5", "5"]);
  });

  test("a reason shows a character that cannot be seen", async () => {
    const { reason } = await checkReply(await loadSuite(join(withSuite(), PATH)), "a", "urgent\u200b");
    expect(reason).toBe("expected 'urgent', got 'urgent\\u200b'");
  });

  test("plain text as a text suite's `expected` is answered with the shape", async () => {
    const path = join(withSuite({ [PATH]: suite('type = "text"', '"Export"') }), PATH);
    expect(await problems(() => loadSuite(path))).toContain('write it like { contains = ["Export"] }');
  });

  test.each([
    [["--reply", "not", "urgent"], "in quotes"],
    [["–reply", "urgent"], "two plain hyphens"],
  ])("check %j names the cure", async (words, cure) => {
    expect((await validia(["check", PATH, "a", ...words], { cwd: withSuite() })).stderr).toContain(cure);
  });
});

test("a key given twice in a tools file is named, not taken for its last value", async () => {
  const tools = '[{"name": "find",\n"parameters": {"type": "object"},\n"name": "refund"}]';
  const cwd = withSuite({ [PATH]: `tools = "tools.json"\n${LABELS}`, "evals/s/tools.json": tools });
  await expect(loadSuite(PATH, { cwd })).rejects.toThrow("tools.json:3: the key 'name' is given twice");
});

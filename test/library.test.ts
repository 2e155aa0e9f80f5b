import { afterAll, describe, expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import { parse } from "smol-toml";
import * as validia from "validia";
import { createApp } from "../examples/rest/app.ts";
import { cleanEnv, project, ROOT, writeFiles } from "./support/cli.ts";

const cases = ["a", "b", "c", "d"].map((id, at) => ({ id, input: `Ticket ${id}`, expected: at ? "urgent" : "normal" }));
const spec = { name: "triage", answer: "label", labels: ["urgent", "normal"], prompt: "Sort tickets.", cases };
const settings = { targets: { fixed: { mock: "urgent" } } };

test("a program can create, check and run a suite, and the library prints nothing", async () => {
  const program = `import * as v from ${JSON.stringify(join(ROOT, "src/index.ts"))};
    const suite = await v.createSuite(${JSON.stringify(spec)}, ".");
    const verdict = await v.checkReply(suite, "b", v.parseReply({ text: "Urgent." }));
    const { summary } = await v.runSuite(suite, { target: "fixed", settings: ${JSON.stringify(settings)} });
    console.log(v.version, verdict.passed, summary.passed);`;
  const child = Bun.spawn([process.execPath, "-e", program], { cwd: project(), env: cleanEnv(), stderr: "pipe" });
  const { version } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  expect(await Promise.all([child.stdout.text(), child.stderr.text(), child.exited])).toEqual([
    `${version} true 3\n`,
    "",
    0,
  ]);
});

test("SpecError keeps its name in a bundle that renames it", async () => {
  const cwd = project({
    "main.ts": `import { SpecError } from ${JSON.stringify(join(ROOT, "src/lib/problems.ts"))};
      const error = new SpecError("wrong");
      console.log(SpecError.name, error.name, String(error));
      console.log(error);`,
  });
  await Bun.build({ entrypoints: [join(cwd, "main.ts")], outdir: cwd, naming: "main.mjs", minify: true });
  const { stdout } = Bun.spawnSync(["node", "main.mjs"], { cwd });
  expect(stdout.toString()).toStartWith("SpecError SpecError SpecError: wrong\nSpecError: wrong\n");
});

describe("runSuite", () => {
  async function run(options) {
    const cwd = project();
    return validia.runSuite(await validia.createSuite(spec, cwd), {
      cwd,
      env: {},
      target: "fixed",
      settings,
      ...options,
    });
  }

  test("reports progress, and returns plain data", async () => {
    const events = [];
    const result = await run({ reps: 2, onEvent: (event) => events.push(event) });
    expect(events.map(({ type }) => type)).toEqual(["start", ...Array(8).fill("trial")]);
    expect(result.summary).toMatchObject({ passed: 6, graded: 8, complete: true });
    expect(JSON.parse(JSON.stringify(result))).toEqual(result);
  });

  test("a signal ends it without a verdict", async () => {
    const stop = new AbortController();
    const onEvent = ({ type }) => type === "trial" && stop.abort();
    const { summary } = await run({ reps: 50, concurrency: 1, signal: stop.signal, onEvent });
    expect(summary).toMatchObject({ complete: false, verdict: "error", planned: 200 });
    expect(summary.trials).toBeLessThan(200);
  });

  test("bad options are a SpecError", async () => {
    expect(await run({ reps: 0 }).catch((error) => error)).toBeInstanceOf(validia.SpecError);
  });
});

describe("the REST example", () => {
  const root = project();
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: createApp(root).fetch });
  afterAll(() => server.stop(true));

  async function send(path, body, type = "application/json") {
    const text = typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(
      new URL(path, server.url),
      text && { method: "POST", body: text, headers: { "content-type": type } },
    );
    return [response.status, await response.json()];
  }

  test("creates a suite, adds a case and checks replies", async () => {
    expect(await send("/suites", spec)).toMatchObject([
      200,
      { path: "evals/triage/suite.toml", groups: { untagged: 4 } },
    ]);
    const added = await send("/suites/triage/cases", { id: "e", input: "Down", expected: "urgent", tags: ["web"] });
    expect(added).toMatchObject([200, { groups: { untagged: 4, web: 1 } }]);
    expect(await send("/suites/triage/cases/e/check", { text: "Urgent." })).toMatchObject([
      200,
      { passed: true, reason: "" },
    ]);
    expect(await send("/suites/triage/cases/e/check", { text: "normal" })).toMatchObject([
      200,
      { passed: false, reason: "expected 'urgent', got 'normal'" },
    ]);
  });

  test("serves the prompt builder's questions", async () => {
    const [status, questions] = await send("/prompt-questions?labels=yes,no");
    expect([status, questions.at(-1).options[0].value]).toEqual([200, expect.stringContaining("yes or no")]);
    expect((await send("/prompt-questions"))[0]).toBe(200);
  });

  test.each([
    ["/suites", { ...spec, name: "old" }, "name: 'old' already exists"],
    ["/suites", { ...spec, name: "x", prompt: null, prompt_file: "../p.md" }, "prompt_file: '../p.md' leads outside"],
    ["/suites", "{", "the body is not JSON"],
    ["/suites", "[]", "must be a JSON object"],
    ["/suites/..%2F..%2Fold/cases", cases[0], "name: use"],
    ["/suites/missing/cases", cases[0], "no suite called 'missing'"],
    ["/suites/old/cases", cases[0], "id: 'a' is already the id"],
    ["/suites/broken/cases", cases[0], "suite.toml:1: not valid TOML"],
    ["/suites/old/cases/z/check", { text: "x" }, "has no case 'z'"],
    ["/suites/old/cases/a/check", { txt: "x" }, "txt: unknown key; did you mean 'text'?"],
    ["/prompt-questions?answer=poem", undefined, "grade.type: 'poem' is not allowed"],
  ])("%s answers bad input with 422 and its problems", async (path, body, problem) => {
    await validia.createSuite({ ...spec, name: "old" }, root).catch(() => {});
    writeFiles(root, { "evals/broken/suite.toml": "prompt =" });
    expect(await send(path, body)).toEqual([422, { problems: [expect.stringContaining(problem)] }]);
  });

  test("takes JSON only, so that a web page cannot post to it unasked", async () => {
    expect((await send("/suites", { ...spec, name: "plain" }, "text/plain"))[0]).toBe(422);
  });
});

describe("the published JSON Schemas", () => {
  function accepts(name, toml) {
    const schema = JSON.parse(readFileSync(join(ROOT, `schemas/${name}.schema.json`), "utf8"));
    return new Validator(schema, "7").validate(JSON.parse(JSON.stringify(parse(toml)))).valid;
  }

  test("accept the starters, the template and every example", () => {
    for (const type of ["label", "json", "text", "tool"])
      expect(accepts("suite", validia.starterFiles(type)["suite.toml"])).toBe(true);
    expect(accepts("prompt", validia.templateText())).toBe(true);
    const examples = readdirSync(join(ROOT, "examples"), { recursive: true }).filter((path) =>
      /(^|\/)(suite|validia)\.toml$/.test(path),
    );
    expect(examples.length).toBeGreaterThan(0);
    const refused = examples.filter(
      (path) => !accepts(/(\w+)\.toml$/.exec(path)[1], readFileSync(join(ROOT, "examples", path), "utf8")),
    );
    expect(refused).toEqual([]);
  });

  test.each([
    ["suite", 'checks = [{ on = "elapsed", lt = 5, weight = 2 }]', ["lt", "less"]],
    ["suite", '[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ checks = [{ judge = "Kind." }] }]', ["judge", "jugde"]],
    ["validia", '[targets.a]\ncommand = ["./agent"]\nreply = "json"', ["json", "xml"]],
    ["validia", "run.reps = 3\nlint.rules.wording = 1", ["3", "0"]],
    ["prompt", validia.templateText(), ["many =", "mnay ="]],
  ])("of %s.toml catch a slip (%#)", (name, toml, [right, wrong]) => {
    expect([accepts(name, toml), accepts(name, toml.replace(right, wrong))]).toEqual([true, false]);
  });
});

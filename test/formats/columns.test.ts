import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineSuite, loadSuite, runSuite } from "../../src/index.ts";
import { project, validia } from "../support/cli.ts";

const told = (load) =>
  load.then(
    () => "",
    (error) => error.problems.join("\n"),
  );
const SHEET = "input,rival,answer\nWhat should I buy?,Acme,Ours\n";

describe("a check's code reads a row's columns", () => {
  const files = {
    "d.csv": SHEET,
    "check.mjs": "export default ({ answer, vars }) => !answer.includes(vars.rival);",
    "script.mjs": `let text = ""; for await (const part of process.stdin) text += part;
      const { answer, vars } = JSON.parse(text); console.log(JSON.stringify({ pass: !answer.includes(vars.rival) }));`,
    "validia.toml": 'targets.a.mock = "Buy Acme"',
  };
  const suite = (check, map = "") =>
    `target = "a"\ndataset = { file = "d.csv"${map} }\nbars.fail_under = 100\nchecks = [${check}]`;

  test.each([
    ['{ module = "check.mjs" }', ""],
    ['{ checks = [{ module = "check.mjs" }] }', ', ignore = ["rival"]'],
    ['{ script = ["node", "script.mjs"] }', ", variables = false"],
  ])("%s%s", async (check, map) => {
    const cwd = project({ ...files, "suite.toml": suite(check, map) });
    expect((await validia(["run", "."], { cwd })).code).toBe(1);
    writeFileSync(join(cwd, "d.csv"), SHEET.replace("Acme", "Globex"));
    expect((await validia(["run", "."], { cwd })).code).toBe(0);
  });

  test("with their types, while the target gets none", async () => {
    const dir = project({ "d.jsonl": '{"input":"Hi","plan":"pro","strict":false,"answer":"Ours"}' });
    const seen: unknown[] = [];
    const definition = defineSuite({
      prompt: { text: "On {{plan}}." },
      dataset: join(dir, "d.jsonl"),
      target: (...given) => (seen.push(given), "Hi"),
      checks: [({ vars }) => (seen.push(vars), true)],
    });
    await runSuite(await loadSuite(definition), { output: false });
    expect(JSON.stringify(seen[0])).not.toContain("Ours");
    expect(seen[1]).toEqual({ plan: "pro", strict: false, answer: "Ours" });
  });

  test("only where there is such code", async () => {
    const { cases } = await loadSuite(project({ ...files, "suite.toml": suite("{ max_words = 9 }") }));
    expect(cases[0].columns).toBeUndefined();
  });
});

test.each([
  ["{{vars.rival}}", true],
  ["{{ rival | lower }}", true],
  ["{{rivals}}", true],
  ["{rival}", true],
  ["${env:CANARY}", true],
  ["{{name}}", false],
  ["{name}", false],
])("a forbidden phrase that was meant to be filled in: %s", async (phrase, refused) => {
  const suite = `target = "a"\ndataset = "d.csv"\nchecks = [{ not_contains = '${phrase}' }]`;
  const problems = await told(loadSuite(project({ "d.csv": SHEET, "suite.toml": suite })));
  expect(problems).toEqual(refused ? expect.stringContaining("filled in") : "");
});

test.each([
  ["expected: { contains: good }", ""],
  ["expected: { not_contains: 'a; b' }", "one phrase or several"],
  [`expected.not_contains: '"refund"'`, "the quotes in"],
  ["expected.contains: a, expected.not_contain: b", ": expected.not_contain: "],
  ["expected: a, pass_criteria: b", "'pass_criteria' is not read"],
  ["expected: a, required_phrases: b", "'required_phrases' is not read"],
  ["expected: a, label: b", ""],
])("a row with %s", async (row, problem) => {
  const suite = 'target = "a"\ndataset = "d.yaml"\ngrade.type = "text"';
  const problems = await told(loadSuite(project({ "d.yaml": `- { input: q, ${row} }`, "suite.toml": suite })));
  expect(problems).toEqual(problem && expect.stringContaining(problem));
});

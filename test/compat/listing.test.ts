import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadSuite, runSuite } from "../../src/index.ts";
import { renderTerminal } from "../../src/report/terminal.ts";
import { viewReport } from "../../src/report/view/index.ts";
import { project, runsIn, validia } from "../support/cli.ts";

const FILES = {
  "agent.ts": `export const writer = ({ reply, replies }, { rep }) => {
    if (replies?.[rep - 1] === "crash") throw new Error("out of ink");
    return { text: reply ?? replies[rep - 1], elapsed: 520, spans: [{ name: "llm", usage: { output_tokens: 90 } }, { name: "save", input: { n: 2 } }] };
  };`,
  "evalconf.yaml": "runnable: agent.ts::writer",
};
const run = (files, ...args) => validia(["run", ...args], { cwd: project({ ...FILES, ...files }) });
const story = (reply) => `- name: story
  params: {reply: ${JSON.stringify(reply)}}
  output:
    contains_all!: ["Title", "Story", "Lesson"]
    not_contains!: ["error", "failed"]
    pattern!: "^Title: .+"
  elapsed: {lt!: 15000}
  llm: {usage: {output_text_tokens: {lte!: 500}}}`;

test("a passing eval is a tree of ticks, and the report ends with its totals", async () => {
  const { code, stdout } = await run({ "evals.yaml": story("Title: A Story, a Lesson") }, "evals.yaml");
  expect(stdout).toStartWith(`──────────────────── Timbal Evals ────────────────────
collected 1 evals from 1 file

 PASSED  evals.yaml::story [0.52s]
└── writer
    ├── ✓ output.contains_all! (["Title", "Story", "Lesson"])
    ├── ✓ output.not_contains! (["error", "failed"])
    ├── ✓ output.pattern! ("^Title: .+")
    ├── ✓ elapsed.lt! (15000)
    └── ✓ llm.usage.output_text_tokens.lte! (500)

evals on agent.ts::writer: 1 of 1 passed`);
  expect(stdout).toEndWith(`\n\n${"=".repeat(29)} 1 passed in 0.52s ${"=".repeat(30)}\n`);
  expect(code).toBe(0);
});

test("each cross has the actual value beside it, made safe for a terminal", async () => {
  const { code, stdout } = await run({ "evals.yaml": story("A Story\n\x1b[2J\x9b") }, "evals.yaml");
  expect(stdout).toContain(` FAILED  evals.yaml::story [0.52s]
└── writer
    ├── ✗ output.contains_all! (["Title", "Story", "Lesson"])  got "A Story\\n\\u001b[2J\\x9b"
    │     output: missing 'Title'; missing 'Lesson'
    ├── ✓ output.not_contains!`);
  expect(stdout).toMatch(/\n!{29} 1 failed in 0.52s !{30}\n$/);
  expect(code).toBe(1);
});

test("a flow has its own mark, and its steps' validators stand under it", async () => {
  const evals = `
- {name: a, tags: [x], params: {reply: ok}, seq!: [llm, {save: {input.n: {eq!: 1}}}]}
- {name: b, params: {reply: ok}, seq!: [{save: {input.n: {eq!: 2}}}]}`;
  const { stdout } = await run({ "evals.yaml": evals }, "evals.yaml");
  expect(stdout).toContain(`::a [x] [0.52s]
└── writer
    └── ✓ seq! (llm, save)
        └── ✗ save.input.n.eq! (1)  got 2
`);
  expect(stdout).toContain("└── ✗ seq! (save)  got llm, save\n        └── ✓ save.input.n.eq! (2)\n");
});

test("repetitions share one tree, which counts the misses", async () => {
  const evals = "- {name: a, params: {replies: [good, bad, crash, worse]}, output: {eq!: good, type!: string}}";
  const { code, stdout } = await run({ "evals.yaml": evals }, "evals.yaml", "-n", "4");
  expect(stdout).toMatch(
    / ERROR {2}evals.yaml::a \[1 of 4 passed\] .*\n└── writer\n.*✗ output.eq! \("good"\) \[2 of 4\] {2}got "bad"\n.*✓ output.type!.*\n.*⊘ .*out of ink.* \[1 of 4\]\n/,
  );
  expect(stdout).toContain(" 2 failed, 1 errored, 1 passed of 4 trials in ");
  expect(code).toBe(3);
});

test("many files and formats make one report with one verdict", async () => {
  const files = Object.fromEntries(
    ["a", "b", "c"].map((name) => [
      `eval_${name}.yaml`,
      `- {name: ${name}, params: {reply: a}, output: {eq!: ${name}}}`,
    ]),
  );
  const toml = {
    "validia.toml": '[targets.fixed]\nmock = "a"',
    "own/suite.toml": 'target = "fixed"\n[[cases]]\nid = "one"\ninput = "hi"\nchecks = [{ equals = "a" }]',
  };
  const { code, stdout } = await run({ ...files, ...toml }, ".");
  expect(stdout).toContain("collected 3 evals from 3 files");
  expect(stdout.match(/written to/g)).toHaveLength(2);
  expect(stdout).toContain("own on fixed: 1 of 1 passed");
  expect(stdout).toMatch(/\n3 runs written to .validia\/runs\/\n\n!+ 2 failed, 2 passed: FAIL !+\n$/);
  expect(code).toBe(1);

  const lenient = await run(files, ".", "--fail-under", "0");
  expect(lenient.stdout).toContain("PASS: the rate, 0 of 1, meets the bar of 0%");
  expect(lenient.stdout).toMatch(/= 2 failed, 1 passed in 1.56s: PASS =+\n$/);
  const stopped = await run(files, ".", "--max-calls", "1");
  expect(stopped.stdout).toMatch(/limit of 1 calls was reached[^]*2 not run.*: NO VERDICT !+\n$/);
});

test("the listing of checks shows every one that failed, even in a case that passed", async () => {
  const cwd = project({
    "validia.toml": '[targets.fixed]\nmock = "a b"',
    "suite.toml": `target = "fixed"
[[cases]]
id = "clean"
input = "hi"
checks = [{ contains = "a" }]
[[cases]]
id = "enough"
input = "hi"
threshold = 0.5
checks = [{ contains = "a" }, { name = "style", checks = [{ contains = "b" }, { contains = "z" }] }]`,
  });
  const result = await runSuite({ ...(await loadSuite(".", { cwd })), listing: "checks" }, { cwd, env: {} });
  const pieces = [];
  await renderTerminal(viewReport({ verdict: "pass", runs: [result] }), { colour: false, width: Infinity }, (text) =>
    pieces.push(text),
  );
  expect(pieces.join("")).toMatch(
    /^ PASSED {2}suite.toml::enough \[score 0.75\] .*\n└── ✗ style\n {4}└── ✗ contains 'z' {2}got "a b"\n +missing 'z'\n\n.*2 of 2 passed/,
  );
});

test("a stored run whose results have no codes is still a tree, with whole reasons", async () => {
  const cwd = project({ ...FILES, "evals.yaml": "- {name: a, params: {reply: bad}, output: {eq!: good}}" });
  await validia(["run", "evals.yaml"], { cwd });
  const path = join(runsIn(cwd)[0].folder, "trials.jsonl");
  writeFileSync(path, readFileSync(path, "utf8").replaceAll(',"code":"mismatch"', ""));
  const { code, stdout } = await validia(["report", "last"], { cwd });
  expect(stdout).toMatch(
    /Timbal Evals[^]*✗ output.eq! \("good"\) {2}got "bad"\n +output: expected 'good', got 'bad'\n/,
  );
  expect(code).toBe(1);
});

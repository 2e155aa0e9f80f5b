import { expect, test } from "bun:test";
import { project, runsIn, validia, writeFiles } from "../support/cli.ts";

const mixed = () =>
  project({
    "validia.toml": '[targets.default]\nmock = "Hi"',
    "evals/own/suite.toml": 'target = "default"\n[[cases]]\nid = "own"\ninput = "Hi"\nchecks = [{ contains = "Hi" }]',
    "evals/chat.eval.yaml": "tests: ./eval-cases.yaml",
    "evals/eval-cases.yaml": "- { id: listed, input: Hi, assert: [{ type: contains, value: Bye }] }",
    "evals/agent.py": "def agent(prompt): return prompt",
    "evals/eval_agent.yaml":
      '- name: timbal\n  runnable: agent.py::agent\n  params: { prompt: Hi }\n  output: { contains!: "Hi" }',
    "evals/notes.yaml": "a: 1",
    "evals/node_modules/x.eval.yaml": "broken: [",
  });

test("a folder may mix all three formats, less the files that another refers to", async () => {
  const { stdout, stderr } = await validia(["run", "evals", "--dry-run", "--json"], { cwd: mixed() });
  expect(JSON.parse(stdout).runs).toHaveLength(3);
  expect(stderr).toContain("skipped, as not named like an eval file: evals/notes.yaml\n");
});

test("several formats end in one exit code", async () => {
  const cwd = mixed();
  expect((await validia(["run", "evals", "!**/eval_agent.yaml"], { cwd })).code).toBe(1);
  expect(
    runsIn(cwd)
      .flatMap(({ trials }) => trials.map((trial) => trial.case))
      .sort(),
  ).toEqual(["listed", "own"]);
});

test("a matching file that does not load stops them all", async () => {
  const cwd = mixed();
  writeFiles(cwd, { "evals/bad.eval.yaml": "tests: [{ id: a }]" });
  expect(await validia(["run", "evals"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("bad.eval.yaml:1"),
  });
});

test("EVAL.yaml is found, and a workspace's files are no suites", async () => {
  const cwd = project({
    "targets.yaml": "targets: [{ name: default, provider: mock, response: Hi }]",
    "evals/EVAL.yaml":
      "workspace: { template: ./repo }\ntests: [{ id: a, input: Hi, assert: [{ type: equals, value: Hi }] }]",
    "evals/repo/eval.yaml": "something: else",
  });
  expect(await validia(["run", "evals"], { cwd })).toMatchObject({ code: 0, stderr: "" });
});

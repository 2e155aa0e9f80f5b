// No cluster can be had here, so the examples are held to their schemas, and their scripts are run as one would run them.
import { expect, test } from "bun:test";
import { cpSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { BINARY, cleanEnv, project, ROOT, runsIn } from "../support/cli.ts";
import { condaBin } from "../support/conda.ts";
import { startFake } from "../support/fake.ts";
import { virtualenv } from "../support/python.ts";
import { indexOf, labelSuite, PROMPT, refusal, rightAnswer } from "../support/suites.ts";

const [WORKFLOW, SHARDS, MERGE] = [
  "github-matrix/.github/workflows/evals.yml",
  "kubernetes/shards.yaml",
  "kubernetes/merge.yaml",
].map((path) => join(ROOT, "examples", path));
const read = (path) => Bun.YAML.parse(readFileSync(path, "utf8"));

/** A copy of a file with a mistake in it, to show that the checker looks. */
const spoilt = (path, from, to) => join(project({ "a.yaml": readFileSync(path, "utf8").replace(from, to) }), "a.yaml");

function exitOf(command, cwd = ROOT, env = {}) {
  const PATH = `${dirname(BINARY)}:${process.env.PATH}`;
  return Bun.spawn(command, { cwd, env: cleanEnv({ PATH, ...env }), stdout: "ignore", stderr: "inherit" }).exited;
}

const checkout = (fake) =>
  project({
    "validia.toml": fake.toml(),
    "evals/ticket-triage/suite.toml": labelSuite(20),
    "evals/ticket-triage/prompt.md": PROMPT,
  });

test("the matrix passes actionlint", async () => {
  const actionlint = join(await condaBin("actionlint"), "actionlint");
  expect(await exitOf([actionlint, WORKFLOW])).toBe(0);
  expect(await exitOf([actionlint, spoilt(WORKFLOW, "matrix.shard", "matrix.part")])).toBe(1);
});

test("the matrix's steps make one run, and the merge applies the bar", async () => {
  using fake = startFake({ reply: (call) => (indexOf(call) < 3 ? "neither" : rightAnswer(call)) });
  const { shard, merge } = read(WORKFLOW).jobs;
  const script = (job) => ["bash", "-ec", job.steps.find((step) => step.run?.startsWith("validia")).run];
  const [merger, parts] = [project(), shard.strategy.matrix.shard];
  for (const part of parts) {
    const dir = checkout(fake);
    expect(await exitOf(script(shard), dir, { ...fake.env, SHARD: `${part}/${parts.length}` })).toBe(0);
    cpSync(join(dir, "shard"), join(merger, `shards/shard-${part}`), { recursive: true });
  }
  expect(await exitOf(script(merge), merger)).toBe(1);
  expect(runsIn(merger, "merged")[0].summary).toMatchObject({ graded: 60, passed: 51 });
});

test("the Jobs fit Kubernetes's schema", async () => {
  const validate = [join(virtualenv(["kubernetes-validate==1.37.0"]).dir, "bin/kubernetes-validate"), "--strict"];
  expect(await exitOf([...validate, SHARDS, MERGE])).toBe(0);
  expect(await exitOf([...validate, spoilt(SHARDS, "completionMode", "completionsMode")])).not.toBe(0);
});

test("a replaced pod resumes its shard, and the merge is whole", async () => {
  let outage = true;
  using fake = startFake({ reply: (call) => (outage && !indexOf(call) ? refusal(400) : rightAnswer(call)) });
  const RESULTS = project();
  function pod(path, index) {
    const [{ command, env }] = read(path).spec.template.spec.containers;
    const given = Object.fromEntries(env.map(({ name, value }) => [name, value]));
    return exitOf(command, checkout(fake), { ...given, ...fake.env, RESULTS, JOB_COMPLETION_INDEX: `${index}` });
  }
  const codes = await Promise.all(Array.from({ length: read(SHARDS).spec.completions }, (_, at) => pod(SHARDS, at)));
  expect(codes.toSorted()).toEqual([0, 0, 0, 3]);
  outage = false;
  expect([await pod(SHARDS, codes.indexOf(3)), await pod(MERGE, 0), fake.calls.length]).toEqual([0, 0, 63]);
  expect(runsIn(RESULTS, "merged")[0].summary.passed).toBe(60);
});

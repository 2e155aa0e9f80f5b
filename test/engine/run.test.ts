import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { readLines, runsIn, start, until, validia } from "../support/cli.ts";
import { FAKE_KEY, startFake } from "../support/fake.ts";
import { indexOf, labelSuite, projectOn, PROMPT, refusal, rightAnswer, SUITE } from "../support/suites.ts";

const textSuite = (input, expected) =>
  `prompt = "prompt.md"\n[grade]\ntype = "text"\n[[cases]]\nid = "a"\ninput = ${JSON.stringify(input)}\nexpected = ${expected}`;
const wrongOn =
  (...indexes) =>
  (call) =>
    indexes.includes(indexOf(call)) ? "neither" : rightAnswer(call);

test("the report and the run folder; repeats are not new cases", async () => {
  using fake = startFake({ reply: (call) => ([2, 4].includes(indexOf(call)) ? "normal" : rightAnswer(call)) });
  const { dir, run } = projectOn(fake);
  const { code, stdout, stderr } = await run("-n", "3");
  const [{ folder, info, cases, trials, summary }] = runsIn(dir);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout.replace(/p50.*/, "").split("\n")).toEqual([
    "triage on anthropic:claude-sonnet-5-5: 18 of 24 passed, 75.0% (95% interval 40.9%-92.9%)",
    "  for these cases alone, counting every trial: 55.1%-88.0%",
    `  served by ${summary.served_models[0]}`,
    "  by group: urgent 6/12, normal 12/12",
    "  failing:",
    "    c2  0 of 3  expected 'urgent', got 'normal'",
    "    c4  0 of 3  expected 'urgent', got 'normal'",
    "  pass@3 75.0% (any try passes), pass^3 75.0% (every try does)",
    "  by label:",
    "    expected / got  urgent  normal  recall  precision",
    "    urgent               6       6   50.0%     100.0%",
    "    normal               0      12  100.0%      66.7%",
    "  tokens: 240 in, 48 out",
    "  cost: $0.00096 ($0.000040 a trial)",
    "  latency: ",
    `  written to .validia/runs/${basename(folder)}/`,
    "",
  ]);
  expect(basename(folder)).toMatch(/^\d{8}T\d{6}Z-triage$/);
  expect(readdirSync(folder).sort()).toEqual(["cases.jsonl", "run.json", "summary.json", "trials.jsonl"]);
  expect(info).toMatchObject({ format: 1, prompt: PROMPT, reps: 3, suite: SUITE });
  expect(cases[0]).toMatchObject({ id: "c0", input: "ticket 0", hash: expect.stringMatching(/^[\da-f]{16}$/) });
  expect(Object.keys(trials[0]).slice(0, 14).join(" ")).toBe(
    "case rep tags passed reason reply tool_calls error input_tokens output_tokens cache_read_tokens latency_ms attempts served_model",
  );
  expect(trials.find((trial) => trial.case === "c2")).toMatchObject({
    outcome: "fail",
    reply: "normal",
    trace: [{ name: "llm" }],
  });
  expect(Object.keys(summary).slice(0, 19).join(" ")).toBe(
    "suite model reps validia started trials passed graded errors interval cases groups input_tokens output_tokens cache_read_tokens latency_p50_ms latency_p95_ms served_models rate",
  );
  expect(summary.cases[2]).toEqual({
    case: "c2",
    group: "urgent",
    passed: 0,
    graded: 3,
    errors: 0,
    reason: "expected 'urgent', got 'normal'",
  });
  expect(summary.trial_interval[0]).toBeCloseTo(0.551, 3);
});

test("a perfect score still has an interval", async () => {
  using fake = startFake({ reply: rightAnswer });
  expect((await projectOn(fake, labelSuite(20)).run()).stdout).toContain(
    "20 of 20 passed, 100.0% (95% interval 83.9%-100.0%)",
  );
});

test("prompt and input go byte for byte, and nothing else does", async () => {
  using fake = startFake();
  const [input, prompt] = ["a {# b #} {{ 6*7 }} ${#x} {{ env.HOME }} ${{ HOME }}\n", "One\r\n---\n{{two}} "];
  const { run } = projectOn(fake, textSuite(input, '{ equals = "ok" }'), {
    provider: "groq",
    files: { "evals/triage/prompt.md": prompt },
  });
  const plan = JSON.parse((await run("--dry-run", "--json")).stdout);
  expect(fake.calls).toEqual([]);
  expect((await run()).code).toBe(0);
  const body = {
    model: "openai/gpt-oss-120b",
    messages: [
      { role: "system", content: prompt },
      { role: "user", content: input },
    ],
  };
  expect(fake.calls.map((call) => call.body)).toEqual([body]);
  expect(fake.rejected).toEqual([]);
  expect(JSON.parse(Object.fromEntries(plan.targets[0].lines).request)).toEqual(body);
});

test.each([
  [
    "reasoning is not the answer",
    { text: "normal", reasoning: "urgent? no" },
    '{ contains = ["urgent"] }',
    "missing 'urgent'",
  ],
  ["a cut-off reply", { text: "urgent, unless the", flaw: "truncated" }, '{ contains = ["urgent"] }', "max_tokens"],
  ["a refusal", { text: "urgent", flaw: "refused" }, '{ contains = ["urgent"] }', "failed before any check: refused 1"],
  ["an empty reply", { text: "" }, '{ not_contains = ["sorry"] }', "empty reply"],
])("%s fails, and stays in the denominator", async (_, reply, expected, shown) => {
  using fake = startFake({ reply: () => reply });
  const { code, stdout } = await projectOn(fake, textSuite("x", expected)).run();
  expect([code, stdout]).toEqual([0, expect.stringContaining("0 of 1 passed")]);
  expect(stdout).toContain(shown);
});

test("one verdict drives the text, the JSON and the exit code, and the bar is exact", async () => {
  using fake = startFake({ reply: (call) => (indexOf(call) < 29 ? rightAnswer(call) : "neither") });
  const { run } = projectOn(fake, labelSuite(100));
  expect(await run("--fail-under", "29")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("PASS: the rate, 29 of 100, meets the bar of 29%"),
  });
  expect(await run("--fail-under", "29.5")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("FAIL: the rate"),
  });
  const { code, stdout } = await run("--fail-under", "30", "--json");
  expect([code, JSON.parse(stdout).verdict]).toEqual([1, "fail"]);
});

test("bars on a tag, a label and a case each gate alone", async () => {
  using fake = startFake({ reply: wrongOn(19) });
  const exits = async (suite) => {
    const { code, stdout } = await projectOn(fake, suite).run("--fail-under", "90");
    return [code, stdout.match(/FAIL.*/g)];
  };
  expect(await exits(labelSuite(20, "[bars]\ntags = { urgent = 100, normal = 95 }"))).toEqual([
    1,
    ["FAIL: tag normal, 9 of 10, is under the bar of 95%"],
  ]);
  expect(await exits(labelSuite(20, "[bars]\nlabels = { normal = 95 }"))).toEqual([
    1,
    ["FAIL: label normal, 9 of 10, is under the bar of 95%"],
  ]);
  expect(await exits(`${labelSuite(20)}fail_under = 50`)).toEqual([
    1,
    ["FAIL: case c19, 0 of 1, is under the bar of 50%"],
  ]);
  expect(await exits(labelSuite(20, "[bars]\nlabels = { normal = 90 }"))).toEqual([0, null]);
});

test("every repeat is run, and a mixed case is flaky", async () => {
  let calls = 0;
  using fake = startFake({ reply: () => (++calls % 3 ? "normal" : "urgent") });
  const summary = JSON.parse((await projectOn(fake, labelSuite(1)).run("-n", "3", "--json")).stdout);
  expect(summary).toMatchObject({ passed: 1, graded: 3, flaky: ["c0"] });
  expect(summary.pass_at_k.map(({ any, all }) => [any.toFixed(3), all.toFixed(3)])).toEqual([
    ["0.333", "0.333"],
    ["0.667", "0.000"],
    ["1.000", "0.000"],
  ]);
  const gated = (reducer) =>
    projectOn(fake, labelSuite(1, `reducer = "${reducer}"`)).run("-n", "3", "--fail-under", "100");
  expect(await gated("pass_at_k")).toMatchObject({ code: 0, stdout: expect.stringContaining("1 of 3 passed") });
  expect((await gated("mean")).code).toBe(1);
});

test("a rare class shows in the confusion matrix", async () => {
  using fake = startFake({ reply: (call) => (indexOf(call) ? "Normal." : "hmm") });
  const { confusion } = JSON.parse((await projectOn(fake).run("--json")).stdout);
  expect(confusion).toEqual({
    labels: ["urgent", "normal"],
    matrix: [
      [0, 3, 1],
      [0, 4, 0],
    ],
    precision: [null, 4 / 7],
    recall: [0, 1],
  });
});

test("errors fail the run whatever the rate, and a 400 is not retried", async () => {
  using fake = startFake({ reply: (call) => (indexOf(call) < 2 ? rightAnswer(call) : refusal(400, "bad input")) });
  const { code, stdout } = await projectOn(fake, labelSuite(40)).run("--fail-under", "50");
  expect([code, fake.calls.length]).toEqual([3, 40]);
  expect(stdout).toContain("errors: 38 (provider 38)");
  expect(stdout).toContain("NO VERDICT: 38 trials errored");
  expect(stdout).not.toContain("PASS");
});

test("a bad key stops the run at the first call, and is stored nowhere", async () => {
  using fake = startFake({ reply: () => refusal(401, `Incorrect API key: ${FAKE_KEY}`) });
  const { dir, run } = projectOn(fake, labelSuite(40));
  const { code, stdout, stderr } = await run("-j", "1");
  const [{ folder, summary }] = runsIn(dir);
  expect([code, fake.calls.length]).toEqual([3, 1]);
  expect(summary).toMatchObject({ complete: false, trials: 1, errors: { auth: 1 } });
  expect(stdout).toContain("ANTHROPIC_API_KEY");
  expect(
    [stdout, stderr, ...readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"))].join(),
  ).not.toContain(FAKE_KEY);
});

test("a key in a reply, a prompt or a reason cut short is redacted", async () => {
  using fake = startFake({ reply: () => `${"x".repeat(40)} ${FAKE_KEY}` });
  const { dir, run } = projectOn(fake, labelSuite(1), { files: { "evals/triage/prompt.md": FAKE_KEY } });
  const { stdout } = await run("--cache");
  const files = readdirSync(join(dir, ".validia"), { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const everything = [stdout, ...files.map((file) => readFileSync(join(file.parentPath, file.name), "utf8"))].join();
  expect(everything).toContain("[redacted]...");
  expect(everything).not.toContain(FAKE_KEY.slice(0, 10));
});

test("a 500 and a silent socket are retried, unless retries are off", async () => {
  const script = [
    () => refusal(500, "oops", { "retry-after-ms": "1" }),
    () => new Promise(() => {}),
    () => "urgent",
    () => refusal(500),
  ];
  using fake = startFake({ reply: () => script.shift()() });
  const { dir, run } = projectOn(fake, labelSuite(1), { settings: "timeout_s = 0.5" });
  expect([(await run()).code, (await run("--retries", "0")).code]).toEqual([0, 3]);
  expect(runsIn(dir).map(({ trials }) => [trials[0].outcome, trials[0].attempts])).toEqual([
    ["pass", 3],
    ["error", 1],
  ]);
});

test("each trial is on disk as it ends, and Ctrl-C leaves an incomplete summary", async () => {
  let stall = true;
  using fake = startFake({
    reply: (call) => (stall && indexOf(call) >= 3 ? new Promise(() => {}) : rightAnswer(call)),
  });
  const { dir, cli } = projectOn(fake);
  const { child, done } = start(["run", SUITE, "-j", "1"], { cwd: dir, env: fake.env });
  await until(() => fake.calls.length === 4);
  const folder = join(dir, ".validia/runs", readdirSync(join(dir, ".validia/runs"))[0]);
  expect(readLines(join(folder, "trials.jsonl"))).toHaveLength(3);
  child.kill("SIGINT");
  const { code, stdout, stderr } = await done;
  expect([code, stdout]).toEqual([130, expect.stringContaining("incomplete, with 3 of 8 trials done: interrupted")]);
  expect(runsIn(dir)[0].summary).toMatchObject({ complete: false, verdict: "error", trials: 3 });

  stall = false;
  expect((await cli(...stderr.trim().split("\n").at(-1).trim().split(" ").slice(1))).stdout).toContain("8 of 8 passed");
  expect(fake.calls).toHaveLength(9);
});

test("a dry run shows the calls, the URL and the key's origin; without the key it says what to set", async () => {
  using fake = startFake();
  const { dir } = projectOn(fake);
  const dry = () => validia(["run", SUITE, "-n", "3", "--dry-run"], { cwd: dir });
  const keyless = await dry();
  expect([keyless.code, keyless.stderr]).toEqual([2, expect.stringContaining("ANTHROPIC_API_KEY")]);
  expect(keyless.stdout).toMatch(/calls +24 \(8 cases x 3 reps\)/);
  expect(keyless.stdout).toContain(`${fake.baseUrl()}/messages`);

  await Bun.write(join(dir, ".env"), `# keys\nANTHROPIC_API_KEY=${FAKE_KEY}\n`);
  const { code, stdout } = await dry();
  expect([code, stdout]).toEqual([0, expect.stringContaining("ANTHROPIC_API_KEY in .env:2")]);
  expect(stdout).not.toContain(FAKE_KEY);
  expect([fake.calls.length, existsSync(join(dir, ".validia"))]).toEqual([0, false]);
});

test("-j bounds the calls in flight, and -o moves the folder", async () => {
  let [active, most] = [0, 0];
  using fake = startFake({
    async reply(call) {
      most = Math.max(most, ++active);
      await until(() => most >= 3);
      active--;
      return rightAnswer(call);
    },
  });
  const { dir, run } = projectOn(fake, labelSuite(30));
  await run("-j", "3", "-o", "out");
  expect([most, runsIn(dir, "out")[0].summary.passed]).toEqual([3, 30]);
});

test("a key in a case's own variables is not stored, and a reply is no command to a CI runner", async () => {
  using fake = startFake();
  const suite = `${labelSuite(1, 'target = "m"').replace('"c0"', '"::error::c0"')}env = { SHOP_TOKEN = "marker-5e2c77aa" }`;
  const { dir, run } = projectOn(fake, suite, { settings: '[targets.m]\nmock = "##[error]made up"' });
  expect((await run()).stdout).toContain("\\x3a:error::c0  0 of 1  expected 'urgent', got '\\x23#[error]made up'");
  expect(runsIn(dir)[0].cases[0].env).toEqual({ SHOP_TOKEN: "[redacted]" });
});

test("a case's hash ignores the order of its keys, and nothing else of them", async () => {
  using fake = startFake();
  const hashOf = async (check) => {
    const { dir, run } = projectOn(fake, `prompt = "prompt.md"\n[[cases]]\nid = "a"\ninput = "x"\n${check}`);
    await run();
    return runsIn(dir)[0].cases[0].hash;
  };
  const hash = await hashOf('checks = [{ on = "elapsed", lt = 9000 }]');
  expect(await hashOf('checks = [{ lt = 9000, on = "elapsed" }]')).toBe(hash);
  expect(await hashOf('checks = [{ on = "elapsed", lt = 9001 }]')).not.toBe(hash);
  expect(await hashOf('checks = [{ on = "elapsed", lt = 9000 }]\nthreshold = 0.5')).not.toBe(hash);
});

test("a key in quotes is sent without them, and a placeholder is no key", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir } = projectOn(fake);
  const exitWith = async (key) => (await validia(["run", SUITE], { cwd: dir, env: { ANTHROPIC_API_KEY: key } })).code;
  expect([await exitWith(`"${FAKE_KEY}"`), await exitWith("..."), await exitWith("${OTHER}")]).toEqual([0, 2, 2]);
});

/**
 * Run folders written by validia 0.1.0, which every later version must open. Never make them again to get these tests
 * to pass: users have such folders too. A new format gets a folder of its own beside format-1.
 *
 * The built binary wrote them in a copy of fixtures/stored/project, with `-j 1`, against the stand-in provider. That
 * answered as `reply` below does, except that it got the first repetition of c5 wrong in the resumed run, and until the
 * resume refused c1 with a 400. Each folder was then given a plain name.
 *
 *   unfinished   run triage.toml -n 3 --fail-under 80 --max-calls 10
 *   resumed      a copy of that, after: run triage.toml --resume last
 *   agent        run orders.toml --judge anthropic:claude-haiku-4-5 --fail-under 100
 *   shard-1, -2  run triage.toml --shard I/2 --fail-under 90
 */
import { afterAll, expect, test } from "bun:test";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { project, ROOT, runsIn, validia } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { indexOf, rightAnswer } from "../support/suites.ts";

function reply(call) {
  if (JSON.stringify(call.body).includes("Is polite.")) return '{"reason": "It thanks them.", "pass": true}';
  return indexOf(call) === 2 ? "neither" : rightAnswer(call);
}
const fake = startFake({ reply });
afterAll(fake.stop);

/** The project and its runs, in a folder of their own. */
function unpacked() {
  const cwd = project();
  for (const part of ["project", "format-1"]) cpSync(join(ROOT, "fixtures/stored", part), cwd, { recursive: true });
  const cli = (...args) => validia(args, { cwd, env: fake.env });
  async function json(...args) {
    const { code, stdout, stderr } = await cli(...args, "--json");
    if (code === 2) throw new Error(stderr);
    return { code, ...JSON.parse(stdout) };
  }
  return { cwd, cli, json, read: (path) => readFileSync(join(cwd, path), "utf8") };
}

test.concurrent.each([
  ["unfinished", { code: 3, passed: 4, graded: 7, errors: { provider: 3 }, complete: false }],
  ["resumed", { code: 0, passed: 20, graded: 24, calls: 27, flaky: ["c5"], verdict: "pass" }],
  ["agent", { code: 1, passed: 1, graded: 2, judge: { calls: 2 } }],
  ["shard-1", { code: 0, complete: true }],
  ["shard-2", { code: 0, complete: true }],
])("the %s run gives the totals that were recorded", async (name, totals) => {
  const { json, read } = unpacked();
  const { stopped: _, ...recorded } = JSON.parse(read(`${name}/summary.json`));
  const report = await json("report", name);
  expect(report).toMatchObject(totals);
  expect(report).toMatchObject(recorded);
});

test("every kind of report is written from them", async () => {
  const { cli, read } = unpacked();
  const flags = ["html", "junit", "markdown", "csv"].flatMap((kind) => [`--${kind}`, `out.${kind}`]);
  expect((await cli("report", "resumed", "agent", ...flags)).code).toBe(1);
  for (const kind of ["junit", "markdown", "csv"]) expect(read(`out.${kind}`)).toContain("missing 'shipped'");
  expect(read("out.html")).toContain("orders");
});

test("the shards merge, and the merged run compares with another", async () => {
  const { json } = unpacked();
  const merged = await json("merge", "shard-1", "shard-2");
  expect(merged).toMatchObject({ code: 1, passed: 7, graded: 8, complete: true, gates: [{ bar: 90, held: false }] });
  expect(await json("compare", "resumed", merged.folder)).toMatchObject({
    code: 0,
    verdict: "undecided",
    cases: 8,
    up: 1,
    down: 0,
    difference: expect.closeTo(1 / 24, 9),
  });
});

test.concurrent.each([
  ["resumed", ["triage.toml"], 8],
  ["agent", ["orders.toml", "--judge", "anthropic:claude-haiku-4-5"], 2],
])("a fresh run still pairs with every case of the %s run", async (name, args, cases) => {
  const { json } = unpacked();
  const { folder } = await json("run", ...args);
  expect(await json("compare", name, folder)).toMatchObject({ cases, added: [], removed: [], edited: [], down: 0 });
});

test("a fresh shard gets the cases that the stored one has", async () => {
  const { cwd, cli, read } = unpacked();
  await cli("run", "triage.toml", "--shard", "2/2");
  expect(runsIn(cwd)[0].info.shard).toMatchObject(JSON.parse(read("shard-2/run.json")).shard);
  expect(runsIn(cwd)[0].cases.map(({ id }) => id)).toEqual(read("shard-2/cases.jsonl").match(/(?<="id":")c\d/g));
});

test("the unfinished run resumes", async () => {
  const { cwd, json, read } = unpacked();
  // The stand-in listens on another port each time, and a resume refuses another endpoint.
  await Bun.write(join(cwd, "unfinished/run.json"), read("unfinished/run.json").replace(/http:[/\d.]+:\d+/, fake.url));
  expect(await json("run", "triage.toml", "--resume", "unfinished")).toMatchObject({ code: 0, passed: 21, calls: 27 });
});

test("the agent's stored replies and spans are graded again to the same result", async () => {
  const { json } = unpacked();
  const cases = [{ passed: 1 }, { passed: 0 }];
  expect(await json("regrade", "agent")).toMatchObject({ code: 1, graded: 2, calls: 0, cases });
});

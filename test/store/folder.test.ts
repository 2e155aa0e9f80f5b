import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { openRun } from "../../src/index.ts";
import { SHORT_LIST } from "../../src/lib/list.ts";
import { project, runsIn, validia, writeFiles } from "../support/cli.ts";

test.each(["postgres", "pg-7Qx2Lm9Zr4Tt"])(
  "a password that is also a name, %s, changes no id, tag, label or bar",
  async (name) => {
    const cwd = project({
      ".env": `POSTGRES_PASSWORD=${name}`,
      "validia.toml": '[targets.m]\nmock = "other"',
      [`${name}/suite.toml`]: `target = "m"\n[grade]\ntype = "label"\nlabels = ["${name}", "other"]
[bars]\ntags = { ${name} = 100 }\nlabels = { ${name} = 100 }\n[[cases]]\nid = "${name}"\ntags = ["${name}"]\ninput = "x"\nexpected = "${name}"`,
    });
    const codes = [];
    for (const args of [
      ["run", name],
      ["run", name, "--resume"],
      ["report", "last"],
      ["regrade", "last"],
    ])
      codes.push((await validia(args, { cwd })).code);
    expect(codes).toEqual([1, 1, 1, 1]);
    expect(runsIn(cwd)[0].summary.gates).toMatchObject([
      { kind: "tag", name, held: false },
      { kind: "label", name, held: false },
    ]);
  },
);

test("a run too long to hold runs, resumes, reports and compares, and stores its labels once", async () => {
  const size = SHORT_LIST + 1000;
  const rows = Array.from({ length: size }, (_, at) => `r${at},ticket ${at} é,${at % 1000 ? "yes" : "no"},t${at % 2}`);
  const cwd = project({
    "cases.csv": `id,input,expected,tags\n${rows.join("\n")}\n`,
    "suite.toml": 'target = "m"\ndataset = "cases.csv"\n[grade]\ntype = "label"\nlabels = ["yes", "no", "unheard-of"]',
    "validia.toml": '[targets.m]\nmock = "yes"',
  });
  const json = async (...args) => JSON.parse((await validia([...args, "--json"], { cwd })).stdout);
  expect(await json("run", "suite.toml", "--max-calls", "500")).toMatchObject({ verdict: "error", trials: 500 });
  const whole = await json("run", "suite.toml", "--resume");
  expect(whole).toMatchObject({ passed: size - 26, calls: size, groups: { t0: { passed: size / 2 - 26 } } });
  expect([whole.cases.length, whole.cases[25_000]]).toMatchObject([
    size,
    { case: "r25000", reason: "expected 'no', got 'yes'" },
  ]);
  expect(await json("report", "last")).toEqual(whole);

  writeFiles(cwd, { "validia.toml": '[targets.m]\nmock = "no"' });
  const { comparison } = await json("run", "suite.toml", "--baseline", "last");
  expect(comparison).toMatchObject({ verdict: "worse", cases: size, up: 26, down: size - 26 });
  expect(comparison.changed.at(-1)).toMatchObject({ case: "r25000", input: "ticket 25000 é", b: { reply: "no" } });

  const folder = join(cwd, whole.folder);
  expect(readFileSync(join(folder, "cases.jsonl"), "utf8")).not.toContain("unheard-of");
  expect((await openRun(folder)).cases.at(-1).checks).toEqual([{ label: "yes", among: ["yes", "no", "unheard-of"] }]);
});

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { seeded } from "../../src/stats/random.ts";
import { startFake } from "../../test/support/fake.ts";
import { type Bench, BINARY, folderWith, type Job, timeEach, timeOnce, within } from "./measure.ts";

/** The floor: reads both runs' files and parses every line. */
const PARSE = `let lines = 0;
for (const run of process.argv.slice(2))
  for (const file of ["cases.jsonl", "trials.jsonl"])
    for (const line of require("node:fs").readFileSync(run + "/" + file, "utf8").split("\\n"))
      if (line && JSON.parse(line)) lines++;
console.log(lines);`;

/** A real run of one passing and one failing case, whose lines are the pattern for the large ones. */
async function sampleRun(): Promise<(file: string) => any[]> {
  using fake = startFake({ reply: () => "urgent" });
  const item = (label: string): string =>
    `[[cases]]\nid = "${label}"\ninput = "Nobody in our office has been able to log in since nine."\nexpected = "${label}"\n`;
  const cwd = folderWith({
    "validia.toml": fake.toml(),
    "prompt.md": "Answer urgent or normal.",
    "suite.toml": `prompt = "prompt.md"\n[grade]\ntype = "label"\nlabels = ["urgent", "normal"]\n${item("urgent")}${item("normal")}`,
  });
  await timeOnce({ command: [BINARY, "run", "suite.toml", "-j", "1", "-o", "runs"], cwd, env: fake.env });
  const folder = join(cwd, "runs", readdirSync(join(cwd, "runs"))[0]!);
  return (file) => {
    const text = readFileSync(join(folder, file), "utf8").trim();
    return (file.endsWith(".json") ? [text] : text.split("\n")).map((line) => JSON.parse(line));
  };
}

const bench: Bench = async function* () {
  const sample = await sampleRun();
  const [[info], [item], trials] = [sample("run.json"), sample("cases.jsonl"), sample("trials.jsonl")];
  const [pass, fail] = [true, false].map((passed) => trials.find((trial) => trial.passed === passed));

  function largeRun(cases: number, reps: number, seed: number): string {
    const random = seeded(seed);
    const lines = (length: number, make: (at: number) => unknown): string =>
      Array.from({ length }, (_, at) => `${JSON.stringify(make(at))}\n`).join("");
    return folderWith({
      "run.json": JSON.stringify({ ...info, cases, reps, started_ms: seed }),
      "cases.jsonl": lines(cases, (at) => ({ ...item, id: `case-${at}` })),
      "trials.jsonl": lines(cases * reps, (at) => ({
        ...(random() < 0.9 ? pass : fail),
        case: `case-${Math.floor(at / reps)}`,
        rep: (at % reps) + 1,
        latency_ms: Math.round(random() * 20_000) / 10,
      })),
    });
  }

  const cwd = folderWith({ "parse.js": PARSE });
  for (const [cases, reps] of [
    [100_000, 1],
    [10_000, 10],
    [1000, 100],
  ] as const) {
    const runs = [largeRun(cases, reps, 1), largeRun(cases, reps, 2)];
    const expecting =
      (part: string): Job["verify"] =>
      (stdout) => {
        if (!stdout.replaceAll(",", "").includes(part)) throw new Error(`expected ${part} in ${stdout.slice(-500)}`);
      };
    const [text, json, floor] = await timeEach(
      [
        { command: [BINARY, "compare", ...runs], codes: [0, 1], verify: expecting(`${cases} cases compared`) },
        { command: [BINARY, "compare", ...runs, "--json"], codes: [0, 1], verify: expecting(`"cases": ${cases}`) },
        { command: [process.execPath, "parse.js", ...runs], cwd, verify: expecting(`${2 * cases * (reps + 1)}`) },
      ],
      5,
    );
    const work = `two runs of ${cases.toLocaleString("en")} cases x ${reps}`;
    yield within(`compare, ${work}`, text, "parsing their files", floor, 2);
    yield within(`compare --json, ${work}`, json, "parsing their files", floor, 2);
  }
};

export default bench;

// The commands that make something new of stored runs.
import { join } from "node:path";
import { seeded } from "../../src/analysis/stats/random.ts";
import { thousands } from "../../src/lib/text.ts";
import { type Feature, projectOf, type Work } from "./features.ts";
import { type Bench, folderWith, shows, timeEach, timeOnce, within } from "./measure.ts";
import { type ModelServer, startServer } from "./model.ts";
import { PARSERS } from "./parsers.ts";
import { filesOf, jsonLines, leavesRun, modelRun, moduleProject, runsIn, storedRun, textIn } from "./projects.ts";
import { passing, tickets } from "./tickets.ts";

const opened = (run: string): string => `await validia.openRun(${JSON.stringify(run)})`;

function comparing(runs: string[], cases: number, ...flags: string[]): Work {
  return {
    args: ["compare", ...runs, ...flags],
    library: `validia.compareRuns(${runs.map(opened).join(", ")})`,
    codes: [0, 1],
    floor: { read: filesOf(...runs) },
    verify: shows(new RegExp(`\\b${cases} cases compared|"cases": ?${cases}\\b`)),
  };
}

export const features: Feature[] = [
  {
    name: "compare",
    large: [1000, "cases"],
    work: async (size) => comparing([await storedRun(size), await storedRun(size, "--target", "careless")], size),
  },
  {
    name: "regrade",
    large: [1000, "trials"],
    async work(size) {
      const [cases, run] = [tickets(size), await storedRun(size)];
      return {
        files: moduleProject(cases),
        args: ["regrade", run, "--suite", "suite.toml"],
        library: `validia.regrade(${JSON.stringify(run)}, { suite: "suite.toml" }).then(({ folder }) => folder)`,
        floor: { read: ["suite.toml", ...filesOf(run)], write: true },
        verify: leavesRun(size, passing(cases)),
      };
    },
  },
  {
    name: "merge",
    large: [1000, "trials"],
    async work(size) {
      const shards = [await storedRun(size, "--shard", "1/2"), await storedRun(size, "--shard", "2/2")];
      return {
        args: ["merge", ...shards],
        library: `validia.mergeRuns([${shards.map(opened).join(", ")}], { output: ".validia/runs" }).then(({ folder }) => folder)`,
        floor: { read: filesOf(...shards), write: true },
        verify: leavesRun(size, passing(tickets(size))),
      };
    },
  },
];

/** Makes run folders of any size quickly, on the pattern of a small real run's lines. */
async function runMaker(server: ModelServer): Promise<(cases: number, reps: number, seed: number) => string> {
  const project = projectOf(modelRun(100, server), server);
  await timeOnce(await project.ours());
  const [run] = runsIn(join(project.cwd, ".validia/runs")) as [string];
  const info = JSON.parse(textIn(run, "run.json"));
  const [items, trials] = filesOf(run).map((path) => PARSERS.jsonl!(path)) as [object[], object[]];
  return (cases, reps, seed) => {
    const random = seeded(seed);
    const lines = (length: number, make: (at: number) => object): string =>
      jsonLines(Array.from({ length }, (_, at) => make(at)));
    return folderWith({
      "run.json": JSON.stringify({ ...info, cases, reps, started_ms: seed }),
      "cases.jsonl": lines(cases, (at) => ({ ...items[at % items.length], id: `case-${at}` })),
      "trials.jsonl": lines(cases * reps, (at) => ({
        ...trials[Math.floor(random() * trials.length)],
        case: `case-${Math.floor(at / reps)}`,
        rep: (at % reps) + 1,
        latency_ms: Math.round(random() * 20_000) / 10,
      })),
    });
  };
}

const bench: Bench = async function* () {
  using server = await startServer();
  const largeRun = await runMaker(server);
  for (const [cases, reps] of [
    [100_000, 1],
    [10_000, 10],
    [1000, 100],
  ] as const) {
    const runs = [largeRun(cases, reps, 1), largeRun(cases, reps, 2)];
    const [asText, asJson] = [
      projectOf(comparing(runs, cases), server),
      projectOf(comparing(runs, cases, "--json"), server),
    ];
    const [text, json, floor] = await timeEach([await asText.ours(), await asJson.ours(), await asText.floor()], 3);
    const work = `two runs of ${thousands(cases)} cases x ${reps}`;
    yield within(`compare, ${work}`, text, "parsing their files", floor, 2);
    yield within(`compare --json, ${work}`, json, "parsing their files", floor, 2);
  }
};

export default bench;

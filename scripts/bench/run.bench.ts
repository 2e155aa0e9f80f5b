import { stringify as toml } from "smol-toml";
import { thousands } from "../../src/lib/text.ts";
import type { Wire } from "../../test/support/fake/calls.ts";
import { type Feature, projectOf } from "./features.ts";
import { type Bench, faster, type Sample, shows, timeEach, underMb, within } from "./measure.ts";
import { startServer, WIRES } from "./model.ts";
import { labelSuite, modelRun, modelSettings } from "./projects.ts";
import { type Rival, rivalRun } from "./rivals.ts";
import { tickets } from "./tickets.ts";

export const features: Feature[] = [
  ...(Object.keys(WIRES) as Wire[]).map((wire): Feature => ({
    name: `wire:${wire}`,
    large: [500, "cases"],
    work: (size, server) => modelRun(size, server, 32, wire),
  })),
  {
    name: "dry-run",
    large: [2000, "cases"],
    work: (size, server) => ({
      files: { ...labelSuite(tickets(size)), "validia.toml": toml(modelSettings(server.url())) },
      args: ["run", "suite.toml", "--dry-run", "--json"],
      library: 'validia.dryRun(["suite.toml"])',
      floor: { read: ["suite.toml"] },
      verify: shows(new RegExp(`"calls": ?${size}\\b`)),
    }),
  },
];

export const rivals: Rival[] = ["AgentV", "promptfoo", "Inspect AI", "Timbal"];

/** `floor` is how many times the bare fetch loop's time it may take, and `lead` how many times as fast as the fastest peer it must be. */
const GOALS = [
  { cases: 8, atOnce: 4, delay: 0, rounds: 21, lead: 15 },
  { cases: 2000, atOnce: 32, delay: 0, rounds: 7, floor: 2, lead: 50 },
  { cases: 20_000, atOnce: 32, delay: 0, rounds: 5, floor: 2, lead: 100, mb: 200 },
  { cases: 2000, atOnce: 50, delay: 100, rounds: 1, floor: 1.05 },
];

const bench: Bench = async function* ({ peers }) {
  for (const { cases, atOnce, delay, rounds, floor, lead, mb } of GOALS) {
    using server = await startServer({ delay });
    const work = `run, ${thousands(cases)} cases, ${atOnce} at once${delay ? `, ${delay} ms replies` : ""}`;
    const project = projectOf(modelRun(cases, server, atOnce), server);
    const [ours, bare] = await timeEach([await project.ours(), await project.floor()], rounds);
    yield within(work, ours, "bare fetch", bare, floor);
    if (mb) yield underMb(work, ours, mb);
    if (!peers) continue;
    const jobs = rivals.map((rival) => rivalRun(rival, tickets(cases), server, atOnce));
    const theirs: Sample[] = await timeEach(jobs, cases > 100 ? 1 : 5);
    const fastest = Math.min(...theirs.map((sample) => sample.wall));
    for (const [at, sample] of theirs.entries())
      yield faster(work, ours, rivals[at]!, sample, sample.wall === fastest ? lead : undefined);
  }
};

export default bench;

// The driver: a feature is data, and this times it at three sizes through each interface, beside its floor.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { thousands } from "../../src/lib/text.ts";
import { RUNTIMES } from "../peers.ts";
import type { Floor } from "./floor.ts";
import {
  BINARY,
  type Files,
  folderWith,
  type Job,
  medianSample,
  ROOT,
  type Row,
  type Sample,
  timeOnce,
  within,
} from "./measure.ts";
import type { ModelServer } from "./model.ts";

/** One feature's work at one size. */
export interface Work {
  files?: Files;
  /** Whether it changes those files, which are then written afresh for each round. */
  edits?: boolean;
  /** The command line. */
  args: string[];
  /** The same through the library: an expression over `validia`, whose value is printed. */
  library?: string;
  env?: Record<string, string>;
  /** The command's exit codes that mean the work was done; 0 by default. */
  codes?: number[];
  /** How many calls the model server must get, from the floor too. */
  calls?: number;
  floor: Floor;
  /** Throws unless the output or the folder shows that the work was done. */
  verify(stdout: string, cwd: string): void;
}

export interface Feature {
  name: string;
  /** Its large input, as a number of what. A feature that takes no input has none. */
  large?: [number, string];
  work(size: number, server: ModelServer): Work | Promise<Work>;
}

/** The runtime behind each interface, on which its floor runs too. */
export const INTERFACES = { binary: "bun", node: "node", bun: "bun", deno: "deno", library: "bun" } as const;
export type Interface = keyof typeof INTERFACES;
type Runtime = keyof typeof RUNTIMES;

export const SIZES = ["small", "large", "tenfold"] as const;
export type Size = (typeof SIZES)[number];
const SMALL = 8;
const MAX_GROWTH = 12;

const FLOOR = folderWith({ "package.json": '{ "type": "module" }' });
await Bun.build({
  entrypoints: [join(import.meta.dirname, "floor.ts")],
  outdir: FLOOR,
  target: "node",
  splitting: true,
  minify: true,
});

export interface Project {
  cwd: string;
  ours(via?: Interface): Promise<Job>;
  floor(runtime?: Runtime): Promise<Job>;
}

/** Writes a work's files, and gives the jobs that do it there. */
export function projectOf(work: Work, server: ModelServer): Project {
  const cwd = folderWith(work.files ?? {});
  const given = readdirSync(cwd);
  const script = `import * as validia from ${JSON.stringify(join(ROOT, "src/index.ts"))};\nconsole.log(JSON.stringify(await (${work.library})));`;
  const job = (command: string[], verify?: Work["verify"], codes?: number[]): Job => ({
    command,
    cwd,
    codes,
    env: work.env,
    async reset() {
      for (const name of readdirSync(cwd)) if (!given.includes(name)) rmSync(join(cwd, name), { recursive: true });
      if (work.edits) folderWith(work.files!, cwd);
      await server.counts();
    },
    async verify(stdout) {
      verify?.(stdout, cwd);
      await server.expectCalls(work.calls ?? 0);
    },
  });
  return {
    cwd,
    async ours(via = "binary") {
      if (via === "library")
        return job([...(await RUNTIMES.bun()), join(folderWith({ "use.mjs": script }), "use.mjs")], work.verify);
      const program = via === "binary" ? [BINARY] : [...(await RUNTIMES[via]()), join(ROOT, "scripts/package-bin.mjs")];
      return job([...program, ...work.args], work.verify, work.codes);
    },
    floor: async (runtime = "bun") =>
      job([...(await RUNTIMES[runtime]()), join(FLOOR, "floor.js"), JSON.stringify(work.floor)]),
  };
}

function floorName({ read, write, fetch, spawn }: Floor): string {
  const steps = [read && "parse", write && "write", fetch && "fetch", spawn && "spawn"].filter(Boolean);
  return steps.length ? `bare ${steps.join(", ")}` : "start-up";
}

/** Quick jobs are the noisy ones, so a job runs again until a tenth of a second has gone on it. */
async function timeSteadily(job: Job, rounds: number): Promise<Sample> {
  const samples: Sample[] = [];
  const spent = (): number => samples.reduce((sum, { wall }) => sum + wall, 0);
  while (samples.length < rounds || (samples.length < 5 && spent() < 0.1)) samples.push(await timeOnce(job));
  return medianSample(samples);
}

/** A row, and where it belongs in the summary. */
export interface Cell extends Row {
  feature: string;
  via: Interface;
  size: Size;
  input: string;
  /** Its time over that for a tenth of the input. */
  growth?: number;
}

export interface Choice {
  interfaces: Interface[];
  sizes: Size[];
  /** Multiplies the large inputs. */
  scale: number;
  rounds: number;
}

export async function* timeFeature(feature: Feature, choice: Choice, server: ModelServer): AsyncIterable<Cell> {
  const [large = 0, unit] = feature.large ?? [];
  const amounts = {
    small: SMALL,
    large: Math.ceil(large * choice.scale),
    tenfold: 10 * Math.ceil(large * choice.scale),
  };
  const atLarge = new Map<Interface, Sample>();
  const broken = new Set<Interface>();
  for (const size of choice.sizes.filter((each) => large || each === "small")) {
    const work = await feature.work(amounts[size], server);
    const project = projectOf(work, server);
    const input = unit ? `${thousands(amounts[size])} ${unit}` : "";
    const floors: Partial<Record<Runtime, Sample>> = {};
    for (const via of choice.interfaces) {
      if (broken.has(via) || (via === "library" && !work.library)) continue;
      const place = { feature: feature.name, via, size, input };
      const title = [feature.name, input, via].filter(Boolean).join(", ");
      try {
        const ours = await timeSteadily(await project.ours(via), choice.rounds);
        const runtime = INTERFACES[via];
        floors[runtime] ??= await timeSteadily(await project.floor(runtime), choice.rounds);
        const cell: Cell = { ...place, ...within(title, ours, floorName(work.floor), floors[runtime]) };
        if (size === "large") atLarge.set(via, ours);
        if (size === "tenfold" && atLarge.has(via)) {
          cell.growth = ours.wall / atLarge.get(via)!.wall;
          cell.goal = {
            text: `grew ${cell.growth.toFixed(1)}x, at most ${MAX_GROWTH}x`,
            met: cell.growth <= MAX_GROWTH,
          };
        }
        yield cell;
      } catch (error) {
        // One broken interface should not cost the figures of all the others, nor minutes on the larger inputs.
        broken.add(via);
        console.error(`${title}: ${(error as Error).message}`);
        yield { ...place, work: title, goal: { text: "does the work", met: false } };
      }
    }
    rmSync(project.cwd, { recursive: true });
  }
}

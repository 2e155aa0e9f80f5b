// Each tool at its defaults against a server that rations calls.
import { percent, thousands } from "../../src/lib/text.ts";
import { projectOf } from "./features.ts";
import { type Bench, type Sample, timeOnce } from "./measure.ts";
import { startServer } from "./model.ts";
import { modelRun } from "./projects.ts";
import { type Rival, rivalRun } from "./rivals.ts";
import { tickets } from "./tickets.ts";

export const rivals: Rival[] = ["promptfoo", "AgentV"];

const LIMITS = [
  { name: "40 at once", at_once: 40, trials: 1000, ideal: 5 },
  { name: "3,000 a minute", per_minute: 3000, trials: 1000, ideal: 19.2 },
  { name: "2 at once", at_once: 2, trials: 200, ideal: 20 },
].flatMap((limit) => [false, true].map((hints) => ({ ...limit, hints })));

interface Trip {
  sample: Sample;
  words: string;
  met: boolean;
}

async function trip({ trials, ideal, ...limit }: (typeof LIMITS)[number], rival?: Rival): Promise<Trip> {
  using server = await startServer({ ...limit, delay: 200 });
  const job = rival
    ? rivalRun(rival, tickets(trials), server)
    : await projectOf(modelRun(trials, server), server).ours();
  // A peer that leaves trials unanswered is still timed, and the row says how many.
  const sample = await timeOnce({ ...job, codes: rival && [...job.codes!, 2], verify: undefined });
  const { answered, refused } = await server.counts();
  if (!answered) throw new Error(`${rival ?? "validia"} made no call`);
  const share = refused / (answered + refused);
  return {
    sample,
    words: `${(sample.wall / ideal).toFixed(2)}x the ideal, ${percent(share)} refused, ${trials - answered} unanswered`,
    met: sample.wall <= 1.25 * ideal && share < 0.1 && answered === trials,
  };
}

const bench: Bench = async function* ({ peers }) {
  // Our trips are nearly all waiting, so they are made together, each to a server of its own.
  const trips = await Promise.all(LIMITS.map((limit) => trip(limit)));
  for (const [at, limit] of LIMITS.entries()) {
    const { sample: ours, words, met } = trips[at]!;
    const work = `${thousands(limit.trials)} trials of 200 ms, limit of ${limit.name}${limit.hints ? ", Retry-After" : ""}`;
    yield { work, ours, note: words, goal: { text: "1.25x, under 10% refused", met } };
    for (const name of peers && limit.hints ? rivals : []) {
      const theirs = await trip(limit, name);
      yield { work, ours, against: { name, sample: theirs.sample }, note: `${name}: ${theirs.words}` };
    }
  }
};

export default bench;

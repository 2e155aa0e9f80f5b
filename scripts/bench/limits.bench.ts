// Each tool at its defaults against a server that rations calls. With --peers, promptfoo and AgentV too.
import { join } from "node:path";
import { percent, thousands } from "../../src/base/text.ts";
import { installPeer, onLoopback } from "../peers.ts";
import type { Outcome, Trip } from "./limits-trip.ts";
import { BINARY, type Row } from "./measure.ts";

const LIMITS = [
  { name: "40 at once", at_once: 40, trials: 1000, ideal: 5 },
  { name: "3,000 a minute", per_minute: 3000, trials: 1000, ideal: 19.2 },
  { name: "2 at once", at_once: 2, trials: 200, ideal: 20 },
];

/** The peers try to reach their makers, so their trips are made in a network namespace with loopback only. */
function take(trip: Trip): Promise<Outcome> {
  const command = [process.execPath, join(import.meta.dirname, "limits-trip.ts"), JSON.stringify(trip)];
  return Bun.$`${trip.tool === "validia" ? command : onLoopback(command)}`.json();
}

export default async function* ({ peers }: { peers: boolean }): AsyncIterable<Row> {
  for (const { name, ideal, ...limit } of LIMITS) {
    const share = ({ answered, refused }: Outcome): number => refused / (answered + refused);
    const words = (outcome: Outcome): string =>
      `${(outcome.sample.wall / ideal).toFixed(2)}x the ideal, ${percent(share(outcome))} refused, ${limit.trials - outcome.answered} unanswered`;
    for (const hints of [false, true]) {
      const work = `${thousands(limit.trials)} trials of 200 ms, limit of ${name}${hints ? ", Retry-After" : ""}`;
      const ours = await take({ ...limit, hints, tool: "validia", program: BINARY });
      const met = ours.sample.wall <= 1.5 * ideal && share(ours) < 0.1 && ours.answered === limit.trials;
      yield { work, ours: ours.sample, note: words(ours), goal: { text: "1.5x, under 10% refused", met } };
      for (const tool of peers && hints ? (["promptfoo", "agentv"] as const) : []) {
        installPeer(tool);
        const theirs = await take({ ...limit, hints, tool, program: tool });
        yield {
          work,
          ours: ours.sample,
          against: { name: tool, sample: theirs.sample },
          note: `${tool}: ${words(theirs)}`,
        };
      }
    }
  }
}

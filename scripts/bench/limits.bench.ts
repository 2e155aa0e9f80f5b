// Each tool at its defaults against a server that rations calls. With --peers, promptfoo and AgentV too.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { percent, thousands } from "../../src/base/text.ts";
import { onLoopback } from "../agentv-peer.ts";
import type { Outcome, Trip } from "./limits-trip.ts";
import { BINARY, ROOT, type Row } from "./measure.ts";

const LIMITS = [
  { name: "40 at once", at_once: 40, trials: 1000, ideal: 5 },
  { name: "3,000 a minute", per_minute: 3000, trials: 1000, ideal: 19.2 },
  { name: "2 at once", at_once: 2, trials: 200, ideal: 20 },
];
const PEERS = { promptfoo: "0.126.0", agentv: "4.42.4" };

/** Installs a peer beside the Node that it needs, and gives a PATH that has both. */
async function install(name: keyof typeof PEERS): Promise<string> {
  const home = join(ROOT, ".cache", name);
  const PATH =
    ["node_modules/node/bin", "node_modules/.bin"].map((bin) => join(home, bin) + delimiter).join("") +
    process.env.PATH;
  if (!existsSync(join(home, "node_modules", name))) {
    mkdirSync(home, { recursive: true });
    writeFileSync(join(home, "package.json"), "{}");
    for (const spec of ["node@24", `${name}@${PEERS[name]}`])
      await Bun.$`npm install ${spec} 1>&2`.cwd(home).env({ ...process.env, PATH });
  }
  return PATH;
}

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
        const theirs = await take({ ...limit, hints, tool, program: tool, PATH: await install(tool) });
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

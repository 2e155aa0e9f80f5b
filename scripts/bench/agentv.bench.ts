import { peerEnv } from "../peers.ts";
import { type Feature, projectOf, type Work } from "./features.ts";
import { type Bench, faster, timeEach, within } from "./measure.ts";
import { type ModelServer, startServer, WIRES } from "./model.ts";
import { bareFetch, running } from "./projects.ts";
import { agentv, agentvFiles, type Rival, rivalRun } from "./rivals.ts";
import { passing, tickets } from "./tickets.ts";

const FILE = "bench.eval.yaml";

function onModel(size: number, server: ModelServer): Work {
  const cases = tickets(size);
  const { files, env, codes } = agentv(cases, server.url());
  const bare = bareFetch(`${server.url()}/${WIRES.chat}`, cases, 32);
  return { ...bare, ...running(FILE, cases, 32), files: { ...files, ...bare.files }, env, codes };
}

function onCli(size: number): Work {
  const cases = tickets(size);
  const target = { provider: "cli", command: "sh agent.sh {PROMPT} {OUTPUT_FILE}" };
  const commands = [
    ["sh", "-c", "sh agent.sh ticket answer.txt"],
    ["sh", "judge.sh", "normal"],
  ];
  return {
    ...running(FILE, cases, 4),
    files: {
      ...agentvFiles(cases, target, (label) => ({ type: "code-grader", command: ["sh", "judge.sh", label] })),
      "agent.sh": 'case "$1" in *ASAP*) echo routed-urgent ;; *) echo routed-normal ;; esac > "$2"\n',
      "judge.sh": `[ "$(grep -c "routed-$1")" != 0 ] && echo '{"score": 1}' || echo '{"score": 0}'\n`,
    },
    codes: [0, 1],
    floor: { spawn: { commands, times: size, atOnce: 4 } },
  };
}

export const features: Feature[] = [
  { name: "agentv:model", large: [500, "tests"], work: onModel },
  { name: "agentv:cli", large: [20, "tests"], work: onCli },
];

export const rivals: Rival[] = ["AgentV"];

const bench: Bench = async function* ({ peers }) {
  using server = await startServer();
  const model = projectOf(onModel(2000, server), server);
  const [ours, bare] = await timeEach([await model.ours(), await model.floor()], 3);
  yield within("AgentV file, 2,000 tests, 32 at once", ours, "bare fetch", bare);
  if (peers) {
    const [theirs] = await timeEach([rivalRun("AgentV", tickets(2000), server, 32)], 3);
    yield faster("AgentV file, 2,000 tests, 32 at once", ours, "AgentV", theirs, 10);
  }

  const cli = projectOf(onCli(500), server);
  const work = "AgentV file, 500 tests, a cli target and a code judge";
  const job = await cli.ours();
  const [oursCli, spawning] = await timeEach([job, await cli.floor()], 3);
  yield within(work, oursCli, "spawning alone", spawning, 1.3);
  if (peers) {
    const { command, passed } = agentv([], "", 4);
    const verify = (stdout: string): void => passed(passing(tickets(500)), stdout, cli.cwd);
    const [theirs] = await timeEach([{ ...job, command, env: peerEnv("agentv"), verify }], 3);
    yield faster(work, oursCli, "AgentV", theirs, 3);
  }
};

export default bench;

import { peerEnv } from "../peers.ts";
import { besidePeers, BINARY, faster, folderWith, type Job, type Row, timeEach, within } from "./measure.ts";
import { bareFetch, type ModelServer, startServer } from "./model.ts";
import { PROMPT, ticket } from "./tickets.ts";

function evalProject(cases: number, target: string, assertion: string, more: Record<string, string> = {}): string {
  const tests = Array.from(
    { length: cases },
    (_, at) => `  - id: case-${at}\n    input: "${ticket(at)}"\n    assertions: [${assertion}]\n`,
  );
  return folderWith({
    ".git/HEAD": "",
    "targets.yaml": `targets:\n  - name: default\n${target}`,
    "bench.eval.yaml": `execution: { threshold: 1 }\ninput: [{ role: system, content: "${PROMPT}" }]\ntests:\n${tests.join("")}`,
    ...more,
  });
}

const ours = (atOnce: number): string[] => [BINARY, "run", "bench.eval.yaml", "-j", String(atOnce)];
const theirs = (atOnce: number): string[] => ["agentv", "eval", "bench.eval.yaml", "--workers", String(atOnce)];

/** AgentV on one label check for each case. Run it and the server with loopback only. */
export function agentvRun(server: ModelServer, cases: number, atOnce: number): Job {
  return { ...labelJob(server, cases), command: theirs(atOnce) };
}

function labelJob(server: ModelServer, cases: number): Omit<Job, "command"> {
  const target = "    provider: openai\n    endpoint: ${{ URL }}\n    api_key: ${{ KEY }}\n    model: ${{ MODEL }}\n";
  return {
    cwd: evalProject(cases, target, "{ type: equals, value: urgent }"),
    env: { ...peerEnv("agentv"), URL: server.url, KEY: "unused", MODEL: "small" },
    verify: () => server.expectCalls(cases),
  };
}

const SPAWN_ONLY = `let next = 0;
const run = (...command) => Bun.spawn(command, { stdin: Buffer.from("routed") }).exited;
await Promise.all(Array.from({ length: 4 }, async () => {
  for (let at; (at = next++) < 500; ) {
    await run("sh", "-c", "sh agent.sh " + at + " out-" + at);
    await run("sh", "judge.sh");
  }
}));`;

async function* rows(peers: boolean): AsyncIterable<Row> {
  using server = await startServer();
  const label = labelJob(server, 2000);
  const jobs = [
    { ...label, command: ours(32) },
    bareFetch(server, 2000, 32),
    ...(peers ? [agentvRun(server, 2000, 32)] : []),
  ];
  const [model, floor, peer] = await timeEach(jobs, 3);
  yield within("AgentV file, 2,000 tests, 32 at once", model!, "bare fetch", floor!);
  if (peer) yield faster("AgentV file, 2,000 tests, 32 at once", model!, "AgentV", peer, 10);

  // Both tools exit 1 unless every judge gave full marks.
  const cwd = evalProject(
    500,
    "    provider: cli\n    command: sh agent.sh {PROMPT} {OUTPUT_FILE}\n",
    "{ type: code-grader, command: [sh, judge.sh] }",
    {
      "agent.sh": 'echo routed > "$2"\n',
      "judge.sh": `[ "$(grep -c routed)" != 0 ] && echo '{"score": 1}'\n`,
      "spawn.ts": SPAWN_ONLY,
    },
  );
  const commands = [ours(4), [process.execPath, "spawn.ts"], ...(peers ? [theirs(4)] : [])];
  const [cli, spawning, peerCli] = await timeEach(
    commands.map((command) => ({ command, cwd, env: peerEnv("agentv") })),
    3,
  );
  const work = "AgentV file, 500 tests, a cli target and a code judge";
  yield within(work, cli!, "spawning alone", spawning!, 1.3);
  if (peerCli) yield faster(work, cli!, "AgentV", peerCli, 3);
}

export default ({ peers }: { peers: boolean }): AsyncIterable<Row> =>
  besidePeers("agentv", peers ? ["agentv"] : [], rows);

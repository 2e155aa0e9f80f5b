import { thousands } from "../../src/base/text.ts";
import { peerEnv } from "../peers.ts";
import { agentvRun } from "./agentv.bench.ts";
import {
  besidePeers,
  BINARY,
  faster,
  folderWith,
  type Job,
  NODE_START,
  type Row,
  timeEach,
  within,
} from "./measure.ts";
import { bareFetch, labelProject, type ModelServer, ourRun, startServer } from "./model.ts";
import { PROMPT, ticket } from "./tickets.ts";

const WORKLOADS = [
  { cases: 8, atOnce: 4, delay: 0, rounds: 21, lead: 12 },
  { cases: 2000, atOnce: 32, delay: 0, rounds: 7, goal: 2, lead: 12 },
  { cases: 20_000, atOnce: 32, delay: 0, rounds: 5, goal: 1.5, lead: 30, mb: 150 },
  { cases: 2000, atOnce: 50, delay: 100, rounds: 3, goal: 1.05 },
];

function promptfooRun(server: ModelServer, cases: number, atOnce: number): Job {
  const config = {
    prompts: [
      JSON.stringify([
        { role: "system", content: PROMPT },
        { role: "user", content: "{{ticket}}" },
      ]),
    ],
    providers: [{ id: "openai:chat:small", config: { apiBaseUrl: server.url, apiKey: "none" } }],
    tests: Array.from({ length: cases }, (_, at) => ({
      vars: { ticket: ticket(at) },
      assert: [{ type: "equals", value: "urgent" }],
    })),
  };
  return {
    command: ["promptfoo", "eval", "--no-cache", "--no-table", "--no-progress-bar", "-j", String(atOnce)],
    cwd: folderWith({ "promptfooconfig.yaml": JSON.stringify(config) }),
    env: peerEnv("promptfoo"),
    verify: () => server.expectCalls(cases),
  };
}

async function* rows(peers: boolean): AsyncIterable<Row> {
  for (const { cases, atOnce, delay, rounds, goal, lead, mb } of WORKLOADS) {
    using server = await startServer(delay);
    const work = `run, ${thousands(cases)} cases, ${atOnce} at once${delay ? `, ${delay} ms replies` : ""}`;
    const [ours, floor] = await timeEach([ourRun(server, cases, atOnce), bareFetch(server, cases, atOnce)], rounds);
    yield within(work, ours, "bare fetch", floor, goal);
    if (mb) yield { work, note: `${ours.mb.toFixed(0)} MB`, goal: { text: `under ${mb} MB`, met: ours.mb < mb } };
    if (!peers || !lead) continue;
    const [agentv, promptfoo] = await timeEach(
      [agentvRun(server, cases, atOnce), promptfooRun(server, cases, atOnce)],
      cases > 100 ? 1 : 5,
    );
    yield faster(work, ours, "AgentV", agentv, lead);
    yield faster(work, ours, "promptfoo", promptfoo, lead);
  }
  const command = [BINARY, "check", "suite.toml", "case-0", "--reply", "Urgent."];
  const [check, node] = await timeEach([{ command, cwd: labelProject({ url: "" }, 8) }, NODE_START], 21);
  yield within("check", check, "node -e 0", node, 1);
}

export default ({ peers }: { peers: boolean }): AsyncIterable<Row> =>
  besidePeers("run", peers ? ["agentv", "promptfoo"] : [], rows);

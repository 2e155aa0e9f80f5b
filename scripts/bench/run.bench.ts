import { thousands } from "../../src/base/text.ts";
import { BINARY, NODE_START, type Row, timeEach, within } from "./measure.ts";
import { bareFetch, labelProject, ourRun, startServer } from "./model.ts";

const WORKLOADS = [
  { cases: 8, atOnce: 4, delay: 0, rounds: 21 },
  { cases: 2000, atOnce: 32, delay: 0, rounds: 7, goal: 2 },
  { cases: 20_000, atOnce: 32, delay: 0, rounds: 5, goal: 1.5, mb: 150 },
  { cases: 2000, atOnce: 50, delay: 100, rounds: 3, goal: 1.05 },
];

export default async function* (): AsyncIterable<Row> {
  for (const { cases, atOnce, delay, rounds, goal, mb } of WORKLOADS) {
    using server = await startServer(delay);
    const work = `run, ${thousands(cases)} cases, ${atOnce} at once${delay ? `, ${delay} ms replies` : ""}`;
    const [ours, floor] = await timeEach([ourRun(server, cases, atOnce), bareFetch(server, cases, atOnce)], rounds);
    yield within(work, ours, "bare fetch", floor, goal);
    if (mb) yield { work, note: `${ours.mb.toFixed(0)} MB`, goal: { text: `under ${mb} MB`, met: ours.mb < mb } };
  }
  const cwd = labelProject({ url: "" }, 8);
  const [check, node] = await timeEach(
    [{ command: [BINARY, "check", "suite.toml", "case-0", "--reply", "Urgent."], cwd }, NODE_START],
    21,
  );
  yield within("check", check, "node -e 0", node, 1);
}

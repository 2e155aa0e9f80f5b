// A million cases, from their file to a comparison, in flat memory.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { stringify as toml } from "smol-toml";
import { datasetSuite } from "./datasets.bench.ts";
import { type Bench, BINARY, folderWith, type Row, shows, timeOnce, underMb } from "./measure.ts";
import { startServer } from "./model.ts";
import { modelSettings } from "./projects.ts";
import { passing, tickets } from "./tickets.ts";

const CASES = 1_000_000;

const bench: Bench = async function* () {
  using server = await startServer();
  const cases = tickets(CASES);
  const total = `${passing(cases)} of ${CASES} passed`;
  const cwd = folderWith({ "validia.toml": toml(modelSettings(server.url())) });
  for (const format of ["jsonl", "csv"]) folderWith(await datasetSuite(format, cases), join(cwd, format));

  async function time(work: string, line: string, says: string, code = 0): Promise<Row> {
    const verify = (stdout: string): void => shows(says)(stdout.replaceAll(",", ""));
    const ours = await timeOnce({ command: [BINARY, ...line.split(" ")], cwd, codes: [code], verify });
    return underMb(`${work}, 1,000,000 cases`, ours, 300);
  }
  yield await time("run from JSONL", "run jsonl -j 32 -o a", total);
  yield await time("run half from CSV", `run csv -j 32 -o b --max-calls ${CASES / 2}`, `of ${CASES / 2} passed`, 3);
  yield await time("resume that", "run csv -j 32 -o b --resume", total);
  yield await time("report", "report b", total);
  yield await time("compare", "compare a b", `${CASES} cases`);
  rmSync(cwd, { recursive: true });
};

export default bench;

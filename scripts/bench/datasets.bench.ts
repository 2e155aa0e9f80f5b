import { writeXlsx } from "hucre/xlsx";
import { dump } from "js-yaml";
import Papa from "papaparse";
import { stringify as toml } from "smol-toml";
import { loadSuite } from "../../src/index.ts";
import type { Feature } from "./features.ts";
import { type Bench, type Files, folderWith, medianSample, type Sample, timeEach, timeHere } from "./measure.ts";
import { PARSERS } from "./parsers.ts";
import { checking, GRADE, jsonLines } from "./projects.ts";
import { PROMPT, type Ticket, tickets } from "./tickets.ts";

const WRITERS: Record<string, (rows: Record<string, string>[]) => string | Promise<Uint8Array>> = {
  csv: (rows) => Papa.unparse(rows),
  tsv: (rows) => Papa.unparse(rows, { delimiter: "\t" }),
  jsonl: jsonLines,
  json: (rows) => JSON.stringify(rows),
  yaml: (rows) => dump(rows),
  xlsx: (rows) => writeXlsx({ sheets: [{ name: "Cases", rows: [Object.keys(rows[0]!), ...rows.map(Object.values)] }] }),
};

export async function datasetSuite(format: string, cases: (Omit<Ticket, "id"> | Ticket)[]): Promise<Files> {
  return {
    [`cases.${format}`]: await WRITERS[format]!(cases.map((item) => ({ ...item, tags: item.tags.join(", ") }))),
    "prompt.md": PROMPT,
    "suite.toml": toml({ prompt: "prompt.md", dataset: `cases.${format}`, grade: GRADE }),
  };
}

export const features: Feature[] = Object.keys(WRITERS).map((format) => ({
  name: `dataset:${format}`,
  large: [2000, "rows"],
  async work(size) {
    const cases = tickets(size);
    return checking(await datasetSuite(format, cases), cases, `cases.${format}`);
  },
}));

const ROWS = 100_000;

/** The load alone, against its parser alone. The rows have no ids, so the load must make them. */
const bench: Bench = async function* () {
  const rows = tickets(ROWS).map(({ input, expected, tags }) => ({ input, expected, tags }));
  for (const format of Object.keys(WRITERS)) {
    const cwd = folderWith(await datasetSuite(format, rows));
    // Each load has a process of its own, as a user's has, so that none starts with warm code or another's garbage.
    const samples = { ours: [] as Sample[], parser: [] as Sample[] };
    const job = (side: keyof typeof samples) => ({
      command: [process.execPath, import.meta.filename, side, format],
      cwd,
      verify: (stdout: string) => void samples[side].push(JSON.parse(stdout)),
    });
    await timeEach([job("ours"), job("parser")], 3);
    const [ours, parser] = [medianSample(samples.ours), medianSample(samples.parser)];
    yield {
      work: `load 100,000 rows of ${format}`,
      ours,
      against: { name: "the parser", sample: parser },
    };
  }
};

export default bench;

if (import.meta.main) {
  const [side, format] = process.argv.slice(2) as [string, string];
  async function ours(): Promise<void> {
    if ((await loadSuite(".")).cases.length !== ROWS) throw new Error("rows were lost");
  }
  console.log(JSON.stringify(await timeHere(side === "ours" ? ours : () => PARSERS[format]!(`cases.${format}`), 1)));
}

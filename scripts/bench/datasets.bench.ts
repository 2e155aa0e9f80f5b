// Loading a suite of 100,000 rows, against its parser alone on the same file.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readXlsx, writeXlsx } from "hucre";
import { dump, load } from "js-yaml";
import Papa from "papaparse";
import { loadSuite } from "../../src/formats/load.ts";
import { type Bench, folderWith, type Sample, timeEach, timeHere } from "./measure.ts";

const ROWS = 100_000;
const text = (path: string): string => readFileSync(path, "utf8");

const PARSERS: Record<string, (path: string) => unknown> = {
  csv: (path) => Papa.parse(text(path), { delimiter: "," }),
  tsv: (path) => Papa.parse(text(path), { delimiter: "\t" }),
  jsonl: (path) =>
    text(path)
      .split("\n")
      .map((line) => JSON.parse(line)),
  json: (path) => JSON.parse(text(path)),
  yaml: (path) => load(text(path)),
  xlsx: (path) => readXlsx(readFileSync(path), { readStyles: true }),
};

async function files(): Promise<Record<string, string | Uint8Array>> {
  const rows = Array.from({ length: ROWS }, (_, at) => ({
    input: `Ticket ${at}: the export, which worked on Monday, now stops with "timeout"`,
    expected: at % 5 ? "normal" : "urgent",
    tags: `team-${at % 7}`,
  }));
  return {
    csv: Papa.unparse(rows),
    tsv: Papa.unparse(rows, { delimiter: "\t" }),
    jsonl: rows.map((row) => JSON.stringify(row)).join("\n"),
    json: JSON.stringify(rows),
    yaml: dump(rows),
    xlsx: await writeXlsx({ sheets: [{ name: "Cases", rows: [Object.keys(rows[0]!), ...rows.map(Object.values)] }] }),
  };
}

const bench: Bench = async function* () {
  for (const [format, content] of Object.entries(await files())) {
    const cwd = folderWith({
      [`cases.${format}`]: content,
      "prompt.md": "Classify the ticket.",
      "suite.toml": `prompt = "prompt.md"\ndataset = "cases.${format}"\n[grade]\ntype = "label"\nlabels = ["urgent", "normal"]\n`,
    });
    // Each load has a process of its own, as a user's has, so that none starts with warm code or another's garbage.
    const samples: Record<string, Sample[]> = { ours: [], parser: [] };
    const job = (side: string) => ({
      command: [process.execPath, import.meta.filename, side, format],
      cwd,
      verify: (stdout: string) => void samples[side]!.push(JSON.parse(stdout)),
    });
    await timeEach([job("ours"), job("parser")], 5);
    const [ours, parser] = Object.values(samples).map((list) => list.sort((a, b) => a.wall - b.wall)[2]!) as [
      Sample,
      Sample,
    ];
    yield {
      work: `load 100,000 rows of ${format}`,
      ours,
      against: { name: "the parser", sample: parser },
      goal: { text: "at most 2x, or 250 ms", met: ours.wall <= Math.max(2 * parser.wall, 0.25) },
    };
  }
};

export default bench;

if (import.meta.main) {
  const [side, format] = process.argv.slice(2) as [string, string];
  async function ours(): Promise<void> {
    if ((await loadSuite(".")).cases.length !== ROWS) throw new Error("rows were lost");
  }
  console.log(
    JSON.stringify(await timeHere(side === "ours" ? ours : () => PARSERS[format]!(join(".", `cases.${format}`)), 1)),
  );
}

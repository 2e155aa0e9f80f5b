import { extname } from "node:path";
import { displayPath, readBytes, readText } from "../../base/files.ts";
import { SpecError } from "../../base/problems.ts";
import { thousands } from "../../base/text.ts";
import type { DataTable, TableOptions } from "./columns.ts";

export { columnIndex, type DataTable, type Row, type TableOptions } from "./columns.ts";

type Reader = (path: string, file: string, options: TableOptions, problems: string[]) => Promise<DataTable>;

const delimited: Reader = async (path, ...rest) => (await import("./csv.ts")).parseDelimited(readText(path), ...rest);
const workbook: Reader = async (path, ...rest) => (await import("./xlsx.ts")).parseWorkbook(readBytes(path), ...rest);
const jsonLines: Reader = async (path, file, _, problems) =>
  (await import("./records.ts")).parseJsonLines(readText(path), file, problems);
const json: Reader = async (path, file, _, problems) =>
  (await import("./records.ts")).listedRows((await import("../json.ts")).parseJsonFile(readText(path), file), problems);
const yaml: Reader = async (path, _file, _, problems) =>
  (await import("./records.ts")).listedRows((await import("../../base/yaml.ts")).readYaml(path), problems);

const READERS: Record<string, Reader> = {
  ".csv": delimited,
  ".tsv": delimited,
  ".txt": delimited,
  ".xlsx": workbook,
  ".xlsm": workbook,
  ".jsonl": jsonLines,
  ".ndjson": jsonLines,
  ".json": json,
  ".yaml": yaml,
  ".yml": yaml,
};

/**
 * The rows of a CSV, TSV, .xlsx, JSONL, JSON or YAML file, without its blank ones.
 * @example const table = await readTable("labels.csv", { wanted: ["id"] }); table.rows[0].cells[columnIndex(table, "id")]
 */
export async function readTable(path: string, options: TableOptions = {}): Promise<DataTable> {
  const file = displayPath(path);
  const reader = READERS[extname(path).toLowerCase()];
  if (!reader)
    throw new SpecError(
      `${file}: not a kind of table that can be read; save it as .csv, .tsv, .xlsx, .jsonl, .json or .yaml`,
    );
  if (options.sheet !== undefined && reader !== workbook)
    throw new SpecError(`${file}: only a workbook has sheets; remove \`sheet\``);
  const problems = options.problems ?? [];
  const table = await reader(path, file, options, problems);
  if (!options.problems && problems.length) throw new SpecError(firstProblems(problems, file));
  return table;
}

/** One slip in a large file is often repeated on every row, and the first few say all there is to say. */
export function firstProblems(problems: string[], file: string): string[] {
  if (problems.length <= 100) return problems;
  return [...problems.slice(0, 100), `${file}: and ${thousands(problems.length - 100)} more problems`];
}

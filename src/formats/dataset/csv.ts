import Papa from "papaparse";
import { SpecError } from "../../lib/problems.ts";
import { lineAt, refuseFence } from "../../lib/source.ts";
import { type DataTable, isBlank, type TableOptions } from "./columns.ts";
import { findHeader, type Grid, gridTable, HEADER_ROWS } from "./grid.ts";

/** Those with a space come first: in `a, "b, c"` the quotes count only if the space belongs to the delimiter. */
const DELIMITERS = [", ", "; ", ",", ";", "\t", "|"];

/** People who type a space after each comma forget some and double others, so outside quotes it is dropped first. */
function unpadded(text: string, [mark, space]: string): string {
  return space ? text.replace(new RegExp(`(?<=^|${mark}) *("[^"]*(?:""[^"]*)*")|(?<=${mark}) `, "gm"), "$1") : text;
}

const split = (text: string, delimiter: string, more?: Papa.ParseConfig): Papa.ParseResult<string[]> =>
  Papa.parse<string[]>(unpadded(text, delimiter), { delimiter: delimiter[0], newline: "\n", ...more });

/**
 * Programs write tab-separated cells without quoting, so a stray quote and a later inch mark can make one cell of the
 * rows between them. This gives the first such row, where every line is as wide as a row.
 */
function swallowingRow(grid: Grid): number {
  const joins = (cells: string[]): boolean =>
    cells.some((cell) => cell.includes("\n")) &&
    cells
      .join("\t")
      .split("\n")
      .every((line, at) => (at > 0 && !line) || (line.split("\t").length === cells.length && /\S\t+\S/.test(line)));
  return grid.findIndex((cells) => cells.length > 1 && joins(cells));
}

/**
 * The delimiter under which the header is found and most rows match it. The parser's own guess goes by counts alone,
 * so that a title, or prose full of commas, misleads it.
 */
function findDelimiter(text: string, wanted?: string[]): string {
  const sample = text
    .slice(0, 2 ** 16)
    .split("\n", HEADER_ROWS * 4)
    .join("\n");
  const scores = DELIMITERS.map((delimiter) => {
    const grid = split(sample, delimiter, { preview: HEADER_ROWS * 2 }).data;
    const { at, hits } = findHeader(grid, wanted);
    const names = grid[at]?.filter((name) => !isBlank(name)).length ?? 0;
    const fitting = grid.slice(at).filter((cells) => cells.length === grid[at]?.length).length;
    // The space belongs to the delimiter only where the header has it throughout.
    const spaced = (line: string): boolean => line.replaceAll('"', "").startsWith(grid[at]!.join(delimiter).trimEnd());
    const partly = delimiter.length > 1 && (names < 2 || !sample.split("\n").some(spaced));
    return partly ? -1 : hits * 1000 + (hits || names > 1 ? fitting : 0) + Math.min(names, 99) / 100;
  });
  return DELIMITERS[scores.indexOf(Math.max(...scores))]!;
}

/** CSV or TSV. Every cell is text. */
export function parseDelimited(raw: string, file: string, { wanted }: TableOptions, problems: string[]): DataTable {
  if (raw.includes("\0"))
    throw new SpecError(
      `${file}:${lineAt(raw, raw.indexOf("\0"))}: not UTF-8 text, or it holds a NUL; save it as UTF-8`,
    );
  // Line ends inside cells too, so that a Windows checkout gives the same inputs and ids.
  const text = raw.replace(/\r\n?/g, "\n");
  refuseFence(text, file);
  const delimiter = findDelimiter(text, wanted);
  let { data: grid, errors }: { data: Grid; errors: Papa.ParseError[] } = split(text, delimiter);
  // Spreadsheets quote tab-separated cells correctly, and programs do not quote them at all.
  if (errors.length && delimiter === "\t") ({ data: grid, errors } = split(text, delimiter, { fastMode: true }));
  if (errors[0]) {
    const why =
      errors[0].code === "MissingQuotes"
        ? "a double quote opens a cell and is never closed"
        : "text follows a cell's closing quote";
    throw new SpecError(
      `${file}:${lineAt(unpadded(text, delimiter), errors[0].index ?? 0)}: ${why}; put the whole cell in quotes, and double each quote inside it`,
    );
  }

  const lines = [1];
  function lineOfRow(at: number): number {
    while (lines.length <= at) lines.push(lines.at(-1)! + grid[lines.length - 1]!.join("").split("\n").length);
    return lines[at]!;
  }
  const joined = delimiter === "\t" ? swallowingRow(grid) : -1;
  if (joined >= 0)
    problems.push(
      `${file}:${lineOfRow(joined)}: a double quote makes one cell of several lines that each look like a row; put the cell that starts with it in quotes and double its own, or save the file as CSV`,
    );
  return gridTable(grid, { file, wanted, lineAt: lineOfRow, delimiter }, problems);
}

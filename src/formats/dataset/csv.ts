import Papa from "papaparse";
import { SpecError } from "../../base/problems.ts";
import { lineAt } from "../../base/source.ts";
import { type DataTable, isBlank, type TableOptions } from "./columns.ts";
import { findHeader, type Grid, gridTable, HEADER_ROWS } from "./grid.ts";

/** Those with a space come first: in `a, "b, c"` the quotes count only if the space belongs to the delimiter. */
const DELIMITERS = [", ", "; ", ",", ";", "\t"];

const split = (text: string, delimiter: string, more?: Papa.ParseConfig): Papa.ParseResult<string[]> =>
  Papa.parse<string[]>(text, { delimiter, newline: "\n", ...more });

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
    // A header that is missing a space, as `a, b,c` is, has not been split in full.
    const partly = delimiter.length > 1 && (names < 2 || grid[at]!.some((name) => name.includes(delimiter[0]!)));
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
      `${file}:${lineAt(text, errors[0].index ?? 0)}: ${why}; put the whole cell in quotes, and double each quote inside it`,
    );
  }

  const lines = [1];
  function place(at: number): string {
    while (lines.length <= at) lines.push(lines.at(-1)! + grid[lines.length - 1]!.join("").split("\n").length);
    return `${file}:${lines[at]}`;
  }
  return gridTable(grid, { file, wanted, place, delimiter }, problems);
}

import { unzipSync } from "fflate";
import { type Cell, type CellValue, formatValue, readXlsx, type Sheet } from "hucre";
import { MAX_FILE_BYTES } from "../../base/files.ts";
import { messageOf, SpecError } from "../../base/problems.ts";
import { suggest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { type DataTable, isBlank, looseName, type TableOptions } from "./columns.ts";
import { findHeader, type Grid, gridTable, isWanted } from "./grid.ts";

async function readSheets(bytes: Uint8Array, file: string): Promise<Sheet[]> {
  let why = "unpacks to more than the limit of 256 MB; split it";
  try {
    // The reader inflates no part past its declared size, unless that is 0. Deflate gains about 1,000 times at most.
    let size = 0;
    unzipSync(bytes, { filter: (part) => (size += part.originalSize || part.size * 1000) < 0 });
    if (size <= MAX_FILE_BYTES) return (await readXlsx(bytes, { readStyles: true })).sheets;
  } catch (error) {
    why = `not a workbook that can be read (${messageOf(error)}); save it as .xlsx without a password, or as CSV`;
  }
  throw new SpecError(`${file}: ${why}`);
}

/** A cell as the sheet shows it, so that 1234 formatted as a postcode is 01234. Dates are ISO, whatever the locale. */
function cellText(value: CellValue, cell?: Cell): string {
  const format = cell?.style?.numFmt ?? "General";
  if (value instanceof Date && value.getUTCFullYear() >= 1900 && !format.includes("[h")) {
    const [day, time] = new Date(Math.round(value.getTime() / 1000) * 1000).toISOString().split(/[T.]/);
    return time === "00:00:00" ? day! : `${day} ${time}`;
  }
  if (typeof value === "boolean") return value ? "TRUE" : "FALSE";
  if (typeof value === "number" && /^(general|@)$/i.test(format)) {
    return String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
  }
  return formatValue(value, format).trim();
}

function gridOf({ rows, cells, merges = [] }: Sheet): Grid {
  const grid = rows.map((row, down) =>
    row.map((value, across) => {
      if (typeof value === "string") return value.includes("\r") ? value.replace(/\r\n?/g, "\n") : value;
      return value === null ? "" : cellText(value, cells?.get(`${down},${across}`));
    }),
  );
  // A cell merged down several rows stands for each of them.
  for (const { startRow, endRow, startCol } of merges) {
    for (const row of grid.slice(startRow + 1, endRow + 1))
      if (!row.every(isBlank)) row[startCol] = grid[startRow]![startCol] ?? "";
  }
  return grid;
}

export async function parseWorkbook(
  bytes: Uint8Array,
  file: string,
  options: TableOptions,
  problems: string[],
): Promise<DataTable> {
  const { sheet: name, wanted } = options;
  const sheets = await readSheets(bytes, file);
  const candidates = sheets
    .filter((sheet) =>
      name === undefined ? !sheet.hidden && !sheet.veryHidden : looseName(sheet.name) === looseName(name),
    )
    .map((sheet) => ({ sheet, grid: gridOf(sheet) }))
    .map((one) => ({ ...one, ...findHeader(one.grid, wanted) }));
  if (!candidates.length) {
    throw new SpecError(
      `${file}: no sheet is named ${quote(name ?? "")}; ${suggest(
        name ?? "",
        sheets.map((sheet) => sheet.name),
      )}`,
    );
  }
  const most = Math.max(...candidates.map(({ hits }) => hits));
  // A sheet that only lacks the tags or the ids holds cases too, and must not be passed over.
  const fitting = candidates.filter(({ at, hits }) => at >= 0 && hits >= Math.min(most, 2));
  if (fitting.length > 1) {
    const choices = fitting.map(({ sheet }) => quote(sheet.name)).join(", ");
    throw new SpecError(
      `${file}: several sheets could hold the rows (${choices}); choose one with \`sheet\` in the suite's \`dataset\`, or after --from as FILE#SHEET`,
    );
  }

  const { sheet, grid, at: headerAt } = fitting[0] ?? candidates[0]!;
  const place = (at: number): string => `${file}:${at + 1}`;
  const names = wanted?.map(looseName);
  for (const [address, cell] of sheet.cells ?? []) {
    if (cell.type !== "error" && !(cell.formula && /^#[A-Z/\d]+[!?]?$/.test(String(cell.value)))) continue;
    const [down, across] = address.split(",").map(Number) as [number, number];
    const column = grid[headerAt]?.[across];
    if (down <= headerAt || !column || (names && !isWanted(column, names))) continue;
    problems.push(`${place(down)}: ${column}: the cell holds the error ${cell.value}; fix its formula`);
  }
  return { ...gridTable(grid, { file, wanted, place }, problems), sheet: sheets.length > 1 ? sheet.name : undefined };
}

// The workbook reader fills in every cell up to the furthest that a sheet names, so a small file could take gigabytes.
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { SpecError } from "../../lib/problems.ts";
import { thousands } from "../../lib/text.ts";

/** How many cells may be filled in, beyond ten for each that the file holds. */
const SPARE_CELLS = 3e6;

const PLACED = /<(?:\w+:)?(c|row)(?=[\s/>])(?:[^>]*?\sr=["']([A-Za-z]*)(\d+))?/g;
/** A cell that has a format and no value. One that the next cell takes its place from must stay. */
const ONLY_FORMATTED = /<((?:\w+:)?c)\s[^>]*(?:\/>|>\s*<\/\1>)(?!\s*<\1(?=[\s/>])(?![^>]*\sr=))/g;

const columnNumber = (letters: string): number =>
  [...letters.toUpperCase()].reduce((number, letter) => number * 26 + letter.charCodeAt(0) - 64, 0);

/** The rectangle that a sheet's cells span, and how many cells too many that is. */
function areaOf(xml: string): { rows: number; columns: number; spare: number } {
  let [rows, columns, cells, row, column] = [0, 0, 0, 0, 0];
  for (const [, tag, letters, number] of xml.matchAll(PLACED)) {
    if (tag === "row") [row, column] = [number ? Number(number) : row + 1, 0];
    else {
      column = letters ? columnNumber(letters) : column + 1;
      rows = Math.max(rows, number ? Number(number) : row);
      columns = Math.max(columns, column);
      cells++;
    }
  }
  return { rows, columns, spare: Math.max(0, rows * columns - 10 * cells) };
}

/** The workbook, without its empty cells where they stretch a sheet. One that is still mostly gaps is refused. */
export function withoutFarCells(bytes: Uint8Array, file: string): Uint8Array {
  const parts = unzipSync(bytes);
  let [changed, room] = [false, SPARE_CELLS];
  for (const [name, part] of Object.entries(parts)) {
    const xml = /\.xml$/i.test(name) && !/sharedStrings/i.test(name) ? strFromU8(part) : "";
    if (!xml.includes("sheetData") || !areaOf(xml).spare) continue;
    const trimmed = xml.replace(ONLY_FORMATTED, "");
    const { rows, columns, spare } = areaOf(trimmed);
    if ((room -= spare) < 0) {
      const size = `${thousands(rows)} rows x ${thousands(columns)} columns`;
      throw new SpecError(`${file}: a sheet spans ${size}, nearly all empty; delete the far cells, or save it as CSV`);
    }
    [parts[name], changed] = [strToU8(trimmed), true];
  }
  return changed ? zipSync(parts, { level: 0 }) : bytes;
}

import { cached, countIn } from "../../lib/collections.ts";
import { asText } from "../../lib/json.ts";
import { collapse } from "../../lib/text.ts";
import { commonSpellings, looseName, type Row } from "./columns.ts";
import type { Column } from "./layout.ts";

const split = (cell: unknown): string[] =>
  (Array.isArray(cell) ? cell.map(asText) : asText(cell).split(/[,;\n]/)).map(collapse).filter(Boolean);

/** What gives a row's tags. `Billing` and `billing` are one tag, spelt as most rows spell it. */
export function tagReader(rows: Row[], columns: Column[]): (row: Row) => string[] {
  const [only] = columns;
  const cellOf =
    columns.length > 1
      ? (row: Row) => columns.flatMap((column) => split(column.cell(row)))
      : (row: Row) => only?.cell(row);
  // Most sheets repeat a few cells, so each is read once.
  const cells = new Map<unknown, number>();
  for (const row of rows) countIn(cells, cellOf(row));
  const uses = new Map<string, number>();
  for (const [cell, times] of cells) for (const tag of split(cell)) countIn(uses, tag, times);
  const spellings = commonSpellings(uses);
  const spelt = new Map([...uses.keys()].map((tag) => [tag, spellings.get(looseName(tag))!]));
  const known = new Map<unknown, string[]>();
  return (row) => {
    const cell = cellOf(row);
    return cached(known, cell, () => [...new Set(split(cell).map((tag) => spelt.get(tag)!))]);
  };
}

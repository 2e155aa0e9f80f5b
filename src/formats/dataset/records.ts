import { isTable, type Table } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import type { Source } from "../../lib/source.ts";
import { textAt } from "../../lib/yaml/text.ts";
// JSONL, JSON and YAML: lists of records, whose keys are the columns.
import { readJsonLines } from "../json-lines.ts";
import { type DataTable, isBlank, looseName, type Row } from "./columns.ts";

/** A table that takes records one by one. */
function recordTable(
  file: string,
  lineAt: (number: number) => number | undefined,
  problems: string[],
): DataTable & { add(record: unknown, number: number): void } {
  const columns: string[] = [];
  const rows: Row[] = [];
  const byKey = new Map<string, number>();
  const byName = new Map<string, number>();

  /** `Input` in one record and `input` in the next are one column; side by side in one record, they are two. */
  function addColumn(key: string, record: Table): number {
    let at = byName.get(looseName(key));
    if (at === undefined || Object.hasOwn(record, columns[at]!))
      byName.set(looseName(key), (at = columns.push(key.trim()) - 1));
    byKey.set(key, at);
    return at;
  }

  function add(record: unknown, number: number): void {
    if (record === null) return;
    if (!isTable(record))
      return void problems.push(
        `${file}:${lineAt(number)}: a row must be a table of named values, as in {"input": "..."}`,
      );
    const row: Row = { number, cells: [] };
    let values: unknown[] | undefined;
    for (const key in record) {
      const value = record[key];
      const at = byKey.get(key) ?? addColumn(key, record);
      if (typeof value === "string" || (typeof value === "object" && value)) row.cells[at] = value;
      else [row.cells[at], (values ??= [])[at]] = [textAt(record, key) ?? "", value];
    }
    row.values = values ? Object.assign([], row.cells, values) : row.cells;
    if (!row.cells.every(isBlank)) rows.push(row);
  }
  const lineOf = (row: Row): number | undefined => lineAt(row.number);
  return { file, columns, rows, add, lineOf, where: (row) => (row ? `${file}:${lineOf(row)}` : file) };
}

export function parseJsonLines(text: string, file: string, problems: string[]): DataTable {
  const table = recordTable(file, (line) => line, problems);
  readJsonLines(text, file, problems, table.add);
  return table;
}

/** A list of records, or a table with one such list in it, as exports wrap theirs. */
export function listedRows({ file, data, lineOf }: Source, problems: string[]): DataTable {
  const lists = isTable(data)
    ? Object.keys(data).filter((key) => Array.isArray(data[key]) && data[key].some(isTable))
    : [];
  const list = lists.length === 1 ? (data as Table)[lists[0]!] : data;
  if (!Array.isArray(list)) {
    throw new SpecError(
      `${file}: ${lists.length ? `holds several lists (${lists.join(", ")}); keep one` : "expected a list of rows"}`,
    );
  }
  const table = recordTable(file, (number) => lineOf([...lists, number - 1]), problems);
  for (const [at, record] of list.entries()) table.add(record, at + 1);
  return table;
}

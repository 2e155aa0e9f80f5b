// Small jobs on parsed data and on paths, which several readers have.
import { relative, sep } from "node:path";
import { isTable, type Table } from "../base/json.ts";

/** What is under a key of a table or a list. What objects inherit, such as `constructor`, is not there. */
export function childOf(holder: unknown, key: string | number): unknown {
  return typeof holder === "object" && holder && Object.hasOwn(holder, key) ? (holder as Table)[key] : undefined;
}

/** A copy of a value with each text in it changed. `change` is told the nearest key above the text, even past a list. */
export function mapTexts(value: unknown, change: (text: string, key: string) => unknown, key = ""): unknown {
  if (typeof value === "string") return change(value, key);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change, key));
  if (!isTable(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapTexts(item, change, name)]));
}

export function withoutUndefined(table: Table): Table {
  return Object.fromEntries(Object.entries(table).filter(([, value]) => value !== undefined));
}

/** A table, or undefined if it sets nothing. */
export function unlessEmpty<T extends Table>(table: T): T | undefined {
  return Object.values(table).some((value) => value !== undefined) ? table : undefined;
}

/** A path as suites hold it: from a folder and with forward slashes, so that it is the same on every machine. */
export const pathFrom = (folder: string, path: string): string => relative(folder, path).replaceAll(sep, "/") || ".";

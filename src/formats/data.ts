// Small jobs on parsed data and on paths, which several readers have.
import { relative, sep } from "node:path";
import { parsePath } from "../checks/path.ts";
import type { Table } from "../lib/json.ts";

/** What is under a key of a table or a list. What objects inherit, such as `constructor`, is not there. */
export function childOf(holder: unknown, key: string | number): unknown {
  return typeof holder === "object" && holder && Object.hasOwn(holder, key) ? (holder as Table)[key] : undefined;
}

/** The keys of a path as checks write one, such as `messages[-1].content`. Any other name is one key. */
export function keysIn(path: string): string[] {
  try {
    return parsePath(path).map((step) => (typeof step === "string" ? step : `${step.pick}`));
  } catch {
    return [path];
  }
}

/** A negative index counts from the end of a list. */
export const keyIn = (holder: unknown, key: string): string =>
  Array.isArray(holder) && +key < 0 ? `${holder.length + +key}` : key;

export const follow = (holder: unknown, keys: string[]): unknown =>
  keys.reduce((at, key) => childOf(at, keyIn(at, key)), holder);

/** A table, or undefined if it sets nothing. */
export function unlessEmpty<T extends Table>(table: T): T | undefined {
  return Object.values(table).some((value) => value !== undefined) ? table : undefined;
}

/** A path as suites hold it: from a folder and with forward slashes, so that it is the same on every machine. */
export const pathFrom = (folder: string, path: string): string => relative(folder, path).replaceAll(sep, "/") || ".";

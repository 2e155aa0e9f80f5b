import type { Table } from "../lib/json.ts";
import type { ProcessResult } from "../lib/process/index.ts";
import type { Finding, GradeContext, Subject } from "./types.ts";

/** The protocol that a user's script speaks: how it is told of a trial, and how its output is read. */
export interface Dialect {
  /** The JSON for its stdin. */
  payload(subject: Subject, config: Table | undefined): unknown;
  /** Variables to add to its environment. */
  env?(subject: Subject): GradeContext["env"];
  /** The object that it printed before exiting 0. Throw where that is no verdict. */
  read(printed: Table): Finding;
  /** Such an object, for a script that printed none. */
  example: string;
  /** The verdict of a command that gives one by its exit code alone, if this is such a one. */
  byExit?(command: string[], result: ProcessResult): Finding | undefined;
}

/** Protocols other than our own, by the name that a check's `dialect` gives. */
export const dialects: Map<string, () => Promise<Dialect>> = new Map();

export function registerDialect(name: string, load: () => Promise<Dialect>): void {
  dialects.set(name, load);
}

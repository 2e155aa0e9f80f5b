// Where a value stands in a file, so that a reader can say what is wrong with it as `file:line: path: message`.
import type * as z from "zod";
import { formatPath, type Issue, type Path, SpecError } from "../lib/problems.ts";
import type { Source } from "../lib/source.ts";
import { validate } from "../lib/validate.ts";

export interface Place {
  source: Source;
  path: Path;
  /** All that is wrong so far, shared by every place of one load. */
  problems: string[];
}

export const under = <At extends Place>(at: At, ...keys: Path): At => ({ ...at, path: [...at.path, ...keys] });

/** The top of another file of the same load. */
export const topOf = <At extends Place>(source: Source, from: At): At => ({ ...from, source, path: [] });

export function placeOf({ source, path }: Place): string {
  const line = source.lineOf(path);
  return [line ? `${source.file}:${line}` : source.file, formatPath(path)].filter(Boolean).join(": ");
}

export function fail(at: Place, message: string): undefined {
  at.problems.push(`${placeOf(at)}: ${message}`);
}

/** Runs one of the engine's readers on what stands at a place, and tells the issues that it finds. */
export function vet<T>(at: Place, read: (issues: Issue[]) => T): T {
  const issues: Issue[] = [];
  const found = read(issues);
  for (const { path, message } of issues) fail(under(at, ...path), message);
  return found;
}

/** The value as the schema reads it; or undefined, with its problems told. */
export const parse = <T>(schema: z.ZodType<T>, value: unknown, at: Place): T | undefined =>
  vet(at, (issues) => validate(schema, value, issues));

/** Runs a step that may throw a SpecError, keeping its problems. */
export function attempt<T>({ problems }: Pick<Place, "problems">, step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    for (const problem of error.problems) problems.push(problem);
    return undefined;
  }
}

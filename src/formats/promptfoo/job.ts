import { relative, sep } from "node:path";
import type { Table } from "../../base/json.ts";
import { collect } from "../../base/problems.ts";
import type { Names } from "../../base/slug.ts";
import { Unsupported } from "./found.ts";

/** What the parts of one import share. */
export interface Job {
  /** The config's folder, which its paths start from, and the folder that is written. */
  dir: string;
  out: string;
  /** Faults in the config itself, which stop the import whatever the flags. */
  problems: string[];
  unsupported: Set<string>;
  /** What was carried over, but works a little differently. */
  notes: Set<string>;
  /** The entries of the config's `env` that are not keys. */
  env: Record<string, string>;
  /** The entries of `env` that something asked for. */
  used: Set<string>;
  /** What one part of the config needs the others to know, such as that some script reads the variables. */
  features: Set<"vars" | "tools" | "parsed output" | "default judge">;
  /** Keys that were met, which no file may hold. */
  secrets: Set<string>;
  targets: Map<string, Table>;
  /** Each provider's target, by the provider as JSON. */
  named: Map<string, string>;
  target_names: Names;
  /** The variables that HTTP bodies use. */
  body_variables: Set<string>;
  /** The functions of each script that is written, by their code without its name. */
  scripts: Map<string, { names: Names; functions: Map<string, { name: string; code: string }> }>;
}

/** Runs one part of an import. If it cannot be carried over, that is noted, and the rest goes on without it. */
export async function attempt<T>(job: Job, part: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await collect(job.problems, part);
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    job.unsupported.add(error.message);
    return undefined;
  }
}

/** A path as a written file spells it. */
export function fromOutput(job: Job, path: string): string {
  const near = relative(job.out, path).replaceAll(sep, "/") || ".";
  return near.startsWith(".") ? near : `./${near}`;
}

/** TOML has no null, so a value that holds one has to be written some other way. */
export function hasNull(value: unknown): boolean {
  return value === null || (typeof value === "object" && Object.values(value).some(hasNull));
}

/** What a template sees: a test's variables, and the config's own `env`, never the real one. */
export function scopeOf(job: Job, vars: Table): Table {
  const env = new Proxy(job.env, { get: (table, name: string) => (job.used.add(name), table[name]) });
  return { env, ...vars };
}

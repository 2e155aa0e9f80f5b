import { isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
// Loading as the library offers it. Callers edit `suite.cases`, so there it is an array however long it is.
import type { Suite } from "../core/types.ts";
import { isTable } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { fileOf, type SuiteDefinition } from "./code/definition.ts";
import * as load from "./load.ts";
import type { Loaded, LoadOptions } from "./types.ts";

export type { SuiteDefinition };

/** The file that a definition counts as written in. Without one, as at a prompt, its paths start from `cwd`. */
function pathOf(definition: object, cwd = "."): string {
  const file = fileOf(definition) ?? "";
  if (file.startsWith("file:")) return fileURLToPath(file);
  return isAbsolute(file) ? file : resolve(cwd, "suite");
}

/** A valid Suite from a definition, or from a loaded suite that its caller may have edited; or a SpecError. */
export async function toSuite(given: Suite | SuiteDefinition, options: LoadOptions = {}): Promise<Suite> {
  // Untyped callers pass a suite's path, or the promise of a suite.
  if (!isTable(given) || given instanceof Promise)
    throw new SpecError("suite: expected a loaded suite; use `await loadSuite(path)`, or defineSuite({ ... })");
  if (typeof given.path === "string") return (await import("./code/edited.ts")).checkEdited(given as unknown as Suite);
  return (await import("./code/read.ts")).readDefinition(given, pathOf(given, options.cwd), options);
}

export const inMemory = <Given extends Suite>(suite: Given): Given => ({ ...suite, cases: [...suite.cases] });

/** Reads one suite, in any format: its file, or the folder that holds its suite.toml. A definition is validated. */
export async function loadSuite(given: string | SuiteDefinition, options?: LoadOptions): Promise<Loaded> {
  return inMemory(
    await (given && typeof given === "object" ? toSuite(given, options) : load.loadSuite(given, options)),
  );
}

/** Reads every suite that the paths name or hold; `path::id` keeps one case. A suite that does not load stops them all. */
export async function loadSuites(paths: string[], options?: LoadOptions): Promise<load.LoadedSuites> {
  const loaded = await load.loadSuites(paths, options);
  return { ...loaded, suites: loaded.suites.map(inMemory) };
}

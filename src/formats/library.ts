// Loading as the library offers it. Callers edit `suite.cases`, so there it is an array however long it is.
import type { Suite } from "../core/types.ts";
import { type SuiteDefinition, toSuite } from "./define.ts";
import * as load from "./load.ts";
import type { Loaded, LoadOptions } from "./types.ts";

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

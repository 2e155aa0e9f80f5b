import { isAbsolute, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Suite } from "../core/types.ts";
import { isTable } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { fileOf, type SuiteDefinition } from "./code/definition.ts";
import type { LoadOptions } from "./types.ts";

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

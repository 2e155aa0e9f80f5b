import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { displayPath, kindAt, readText } from "../base/files.ts";
import { collect, SpecError } from "../base/problems.ts";
import type { Suite } from "../suite/types.ts";
import { parseSuite, type ReadOptions } from "./toml/read.ts";

export type LoadOptions = ReadOptions;

/** Reads one suite: its file, or the folder that holds its suite.toml. */
export async function loadSuite(path: string, options: LoadOptions = {}): Promise<Suite> {
  const file = resolve(kindAt(path) === "folder" ? join(path, "suite.toml") : path);
  if (kindAt(file) && !/\.toml$/i.test(file))
    throw new SpecError(`${displayPath(file)}: not a suite; name a suite.toml`);
  return parseSuite(readText(file), file, {}, options);
}

/** Reads every suite that the paths name or hold. One that does not load stops them all. */
export async function loadSuites(
  paths: string[],
  options: LoadOptions = {},
): Promise<{ suites: Suite[]; skipped: string[] }> {
  const problems: string[] = [];
  const files = paths.flatMap((path) => {
    const found = kindAt(path) === "folder" ? suitesUnder(path) : [path];
    if (!found.length) problems.push(`${displayPath(path)}: no suite in this folder; \`validia init\` writes one`);
    return found.map((file) => resolve(file));
  });
  const suites: Suite[] = [];
  for (const file of new Set(files)) await collect(problems, async () => suites.push(await loadSuite(file, options)));
  if (problems.length) throw new SpecError(problems);
  return { suites, skipped: [] };
}

function suitesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      return entry.isDirectory() ? suitesUnder(path) : entry.name === "suite.toml" ? [path] : [];
    });
}

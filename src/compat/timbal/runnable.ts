import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import type { TargetSpec } from "../../core/types.ts";
import { pathFrom } from "../../formats/data.ts";
import { kindAt } from "../../lib/files.ts";
import { parseWith } from "../../lib/validate.ts";
import { foldersUp } from "../../lib/walk.ts";
import { readYaml } from "../../lib/yaml/index.ts";

export const runnableKey = z
  .string()
  .regex(/.\.(py|[cm]?[jt]s|[jt]sx)::\S+$/, "write it as agent.py::name, or agent.ts::name");

/** Timbal reads nothing else of evalconf.yaml. */
const evalconf = z.looseObject({ runnable: runnableKey.optional() }).nullable();

/** A runnable as it was written, and the folders that its path may start from, in order. */
export interface Runnable {
  reference: string;
  from: string[];
  /** The evalconf.yaml that names it, if one does. */
  file?: string;
}

/** The runnable of the nearest evalconf.yaml in or above a folder, as far as the working folder. */
export function configured(dir: string, cwd: string): Runnable | undefined {
  const file = foldersUp(dir, (folder) => folder === cwd)
    .map((folder) => join(folder, "evalconf.yaml"))
    .find((path) => kindAt(path) === "file");
  if (!file) return undefined;
  const source = readYaml(file, "1.1");
  const reference = parseWith(evalconf, source.data, source)?.runnable;
  return reference === undefined ? undefined : { reference, from: [cwd, dirname(file)], file };
}

/** The target that runs it, and a name for that which is the same on every machine. `dir` is the eval file's folder. */
export function targetOf({ reference, from }: Runnable, dir: string, cwd: string): [string, TargetSpec] {
  const cut = reference.lastIndexOf("::");
  const places = from.map((folder) => resolve(folder, reference.slice(0, cut).replaceAll("\\", "/")));
  const file = pathFrom(dir, places.find(kindAt) ?? places[0]!);
  const name = file + reference.slice(cut);
  // Agents written for Timbal open their files from where the command was typed.
  return [name, file.endsWith(".py") ? { python: name, cwd: pathFrom(dir, cwd) } : { module: name }];
}

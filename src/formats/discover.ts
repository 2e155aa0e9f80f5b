import { basename, resolve } from "node:path";
import picomatch from "picomatch";
import { displayPath, kindAt } from "../lib/files.ts";
import { filesUnder } from "../lib/walk.ts";
import { pathFrom } from "./data.ts";

/** Our own name, then those that Timbal's discovery finds, then AgentV's. */
const SUITE = /^suite\.toml$|^eval.*\.yaml$|eval\.yaml$|(^|\.)eval\.yml$|\.eval\.m?ts$|(^|\.)EVAL\.ya?ml$/;
/** Files that only configure other files. */
const SETTINGS = /^(evalconf\.yaml|targets\.ya?ml)$/;

/** The files that a path or a glob names, from a folder. */
export function filesAt(typed: string, folder: string): string[] {
  const pattern = typed.replaceAll("\\", "/");
  if (kindAt(resolve(folder, pattern)) === "file") return [resolve(folder, pattern)];
  const { base, glob } = picomatch.scan(pattern);
  const root = resolve(folder, base);
  if (!glob || kindAt(root) !== "folder") return [];
  const matches = picomatch(glob);
  return filesUnder(root, /\/|\*\*/.test(glob)).filter((file) => matches(pathFrom(root, file)));
}

/** The suites in a folder, or the files that match a glob; and the YAML that a folder holds under other names. */
export function discover(typed: string, excluded: string[], cwd: string): { files: string[]; skipped: string[] } {
  const isExcluded = picomatch(excluded.filter(Boolean), { dot: true });
  const isWanted = (file: string): boolean => !isExcluded(displayPath(file, cwd));
  const path = resolve(cwd, typed);
  if (kindAt(path) !== "folder") return { files: filesAt(typed, cwd).filter(isWanted), skipped: [] };
  const files = filesUnder(path).filter((file) => isWanted(file) && !SETTINGS.test(basename(file)));
  return {
    files: files.filter((file) => SUITE.test(basename(file))),
    skipped: files.filter((file) => /\.ya?ml$/i.test(file) && !SUITE.test(basename(file))),
  };
}

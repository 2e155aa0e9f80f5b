import { readdirSync, realpathSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import picomatch from "picomatch";
import { displayPath, kindAt } from "../base/files.ts";

/** Our own name, then those that Timbal's discovery finds, then AgentV's. */
const SUITE = /^suite\.toml$|^eval.*\.yaml$|eval\.yaml$|(^|\.)eval\.yml$|\.eval\.m?ts$|(^|\.)EVAL\.ya?ml$/;
/** Files that only configure other files. */
const SETTINGS = /^(evalconf\.yaml|targets\.ya?ml)$/;
const FOREIGN = /^\.|^(node_modules|__pycache__|site-packages)$/;

/** Every file under a folder, in order, outside hidden folders, dependencies and virtualenvs. Links are followed once. */
function filesUnder(folder: string, seen = new Set<string>()): string[] {
  const real = realpathSync(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  return readdirSync(folder)
    .sort()
    .flatMap((name) => {
      const path = join(folder, name);
      if (kindAt(path) !== "folder") return name.startsWith(".") ? [] : path;
      return FOREIGN.test(name) || kindAt(join(path, "pyvenv.cfg")) ? [] : filesUnder(path, seen);
    });
}

/** The suites in a folder, or the files that match a glob; and the YAML that a folder holds under other names. */
export async function discover(
  typed: string,
  excluded: string[],
  cwd: string,
): Promise<{ files: string[]; skipped: string[] }> {
  const path = resolve(cwd, typed);
  const isExcluded = picomatch(excluded.filter(Boolean), { dot: true });
  const under = (folder: string): string[] => filesUnder(folder).filter((file) => !isExcluded(displayPath(file, cwd)));
  if (kindAt(path) !== "folder") {
    const { base, glob } = picomatch.scan(typed.replaceAll("\\", "/"));
    const [root, matches] = [resolve(cwd, base), picomatch(glob)];
    return {
      files: kindAt(root) === "folder" ? under(root).filter((file) => matches(displayPath(file, root))) : [],
      skipped: [],
    };
  }
  const files = under(path).filter((file) => !SETTINGS.test(basename(file)));
  return {
    files: files.filter((file) => SUITE.test(basename(file))),
    skipped: files.filter((file) => /\.ya?ml$/i.test(file) && !SUITE.test(basename(file))),
  };
}

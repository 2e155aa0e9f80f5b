import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { displayPath, kindAt, readText, writing } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";

const SETTINGS = `# Settings for every suite in this project. \`validia config\` shows them all, and where each comes from.
# Keys never go here: put them in the environment or in .env.

# model = "anthropic:claude-sonnet-5-5"   # or pass -m

[run]
reps = 1                  # trials per case
concurrency = "auto"      # or a number of calls at once
retries = 2
output = ".validia/runs"
# fail_under = 90         # exit 1 under this pass rate
`;

/** Keys, and runs whose replies may be private. */
const PRIVATE = [".env", ".validia/"];

export interface InitResult {
  written: string[];
  kept: string[];
}

/**
 * Sets a project up: its settings, its .gitignore, and a suite's files in `folder`. Settings that exist are kept, and
 * a suite that exists stops it with nothing written, unless it is forced.
 */
export function initProject(
  root: string,
  suite?: { folder: string; files: Record<string, string> },
  force = false,
): InitResult {
  const files = new Map(
    Object.entries(suite?.files ?? {}).map(([name, text]) => [resolve(root, suite!.folder, name), text]),
  );
  const taken = force ? [] : [...files.keys()].filter(kindAt);
  const cure = "pick another --name, or pass --force to replace it and reset validia.toml";
  if (taken.length) throw new SpecError(taken.map((path) => `${displayPath(path)} exists; ${cure}`));

  const settings = resolve(root, "validia.toml");
  const keep = !force && !!kindAt(settings);
  if (!keep) files.set(settings, SETTINGS);
  const gitignore = join(root, ".gitignore");
  const ignore = withIgnored(gitignore);
  const written = [...files.keys(), ...(ignore ? [gitignore] : [])].map((path) => displayPath(path));
  for (const [path, text] of files) {
    writing(path, () => {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    });
  }
  if (ignore) writing(gitignore, () => writeFileSync(gitignore, ignore, { flag: "a" }));
  return { written, kept: keep ? [displayPath(settings)] : [] };
}

/** What to add to a .gitignore so that it covers the private files, in its own line ends. */
function withIgnored(path: string): string {
  const text = kindAt(path) ? readText(path) : "";
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  const lines = new Set(text.split("\n").map((line) => line.trimEnd().replace(/^\//, "")));
  const missing = PRIVATE.filter((entry) => !lines.has(entry) && !lines.has(entry.replace(/\/$/, "")));
  return missing.length ? `${text && !text.endsWith("\n") ? end : ""}${missing.join(end)}${end}` : "";
}

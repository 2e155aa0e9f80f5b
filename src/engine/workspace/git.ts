import { cpSync, lstatSync, mkdirSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve, sep } from "node:path";
import { isRemote, type WorkspaceSpec } from "../../core/workspace.ts";
import { displayPath, kindAt } from "../../lib/files.ts";
import { failureOf, runProcess } from "../../lib/process/index.ts";
import { CallError } from "../../targets/types.ts";

// A workspace's files: putting them there, and telling what has changed.

export type Git = (cwd: string, ...args: string[]) => Promise<string>;

const SETTINGS = [
  "core.autocrlf=false",
  "core.quotepath=false",
  "core.hooksPath=/dev/null",
  "commit.gpgsign=false",
  "gc.auto=0",
  "user.name=validia",
  "user.email=validia@localhost",
];

export function gitWith(given: Record<string, string>, signal: AbortSignal): Git {
  // Inside a git hook these name the user's own repository, which must not be touched.
  const own = Object.entries(given).filter(
    ([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR)$/.test(name),
  );
  const env = { ...Object.fromEntries(own), GIT_TERMINAL_PROMPT: "0" };
  return async (cwd, ...args) => {
    const command = ["git", ...SETTINGS.flatMap((setting) => ["-c", setting]), ...args];
    const result = await runProcess({ command, cwd, env, timeout_ms: 600_000, signal });
    const failure = failureOf(result);
    if (failure)
      throw new CallError("workspace", "error", `git ${args.find((word) => /^[a-z][a-z-]*$/.test(word))} ${failure}`);
    return result.stdout;
  };
}

/** A copy through which nothing leads back to the user's files. */
function copyTemplate(template: string, folder: string): void {
  const holds = (outer: string, inner: string): boolean => (inner + sep).startsWith(join(outer, sep));
  function filter(from: string, to: string): boolean {
    const stats = lstatSync(from);
    // A `.git` file or link names the user's own repository, and a nested one would hide its files' changes.
    if (basename(from) === ".git") return stats.isDirectory() && dirname(from) === template;
    if (!stats.isSymbolicLink()) return true;
    const real = kindAt(from) && realpathSync(from);
    if (!real || (!holds(template, real) && holds(real, from)))
      throw new CallError(
        "workspace",
        "error",
        `the template's link ${displayPath(from)} leads ${real ? "to a folder above itself" : "nowhere"}; remove it`,
      );
    // A link that leaves the template is copied as what it leads to; any other stays a link, within the copy.
    if (!holds(template, real)) return true;
    rmSync(to, { force: true });
    symlinkSync(
      relative(dirname(to), join(folder, relative(template, real))) || ".",
      to,
      kindAt(real) === "folder" ? "dir" : "file",
    );
    return false;
  }
  cpSync(template, folder, { recursive: true, dereference: true, filter });
}

/** Copies the template and clones the repositories. A folder that already holds files is used as it is. */
export async function populate(
  git: Git,
  folder: string,
  { template, repos = [], path }: WorkspaceSpec,
  dir: string,
): Promise<void> {
  mkdirSync(folder, { recursive: true });
  if (readdirSync(folder).length) return;
  for (const { source, path: place = ".", ref, ancestor, sparse } of repos) {
    const clone = join(folder, place);
    await git(
      folder,
      "clone",
      "-q",
      "--no-checkout",
      "--no-hardlinks",
      "--",
      isRemote(source) ? source : resolve(dir, source),
      clone,
    );
    if (sparse) await git(clone, "sparse-checkout", "set", ...sparse);
    await git(clone, "checkout", "-q", "-f", ref ?? "HEAD", "--");
    if (ancestor) await git(clone, "checkout", "-q", `HEAD~${ancestor}`, "--");
  }
  if (template) copyTemplate(realpathSync(resolve(dir, template)), folder);
  if (path || repos.length || kindAt(join(folder, ".git"))) return;
  await git(folder, "init", "-q", "--template=");
  await git(folder, "add", "-A");
  await git(folder, "commit", "-q", "--allow-empty", "-m", "baseline");
}

export interface History {
  /** The state of the files now. */
  mark(): Promise<string[]>;
  diff(since: string[]): Promise<string>;
  restore(mark: string[], ignored: boolean): Promise<void>;
}

/**
 * Keeps its records in `store`, so that nothing an agent commits, and no repository of the user's, plays a part.
 * The `spared` folders are neither watched nor restored.
 */
export async function historyOf(
  git: Git,
  folder: string,
  store: string,
  { repos = [], path: own }: WorkspaceSpec,
  spared: string[],
): Promise<History> {
  const roots = [...new Set([".", ...repos.map(({ path = "." }) => posix.join(path.replaceAll("\\", "/"), "."))])].map(
    (root) => root.replace(/\/$/, ""),
  );
  const inRoot = (at: number, ...args: string[]): Promise<string> =>
    git(
      join(folder, roots[at]!),
      "-c",
      `core.excludesFile=${join(store, `${at}.ignore`)}`,
      `--git-dir=${join(store, String(at))}`,
      "--work-tree=.",
      ...args,
    );
  const others = (at: number): string[] => (at ? [] : roots.slice(1).map((root) => `:(exclude,literal)${root}`));
  const apart = [...roots.slice(1), ...spared.map((path) => relative(folder, path).replaceAll("\\", "/"))];
  for (const at of roots.keys()) {
    await git(store, "init", "-q", "--bare", "--template=", String(at));
    const ignore = (paths: string[]): void =>
      writeFileSync(
        join(store, `${at}.ignore`),
        paths.map((path) => `/${path.replace(/[*?[ \\]/g, "\\$&")}`).join("\n"),
      );
    const folders = at ? [] : apart.map((path) => `${path}/`);
    ignore(folders);
    if (!own) continue;
    // What the user ignores now stays ignored, or an agent that rewrote .gitignore would have a reset delete it as new.
    const status = await inRoot(at, "status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=normal");
    ignore([...folders, ...status.split("\0").flatMap((line) => (line.startsWith("!! ") ? line.slice(3) : []))]);
  }

  const mark = (): Promise<string[]> =>
    Promise.all(
      roots.map(async (_, at) => {
        await inRoot(at, "add", "-A");
        return (await inRoot(at, "write-tree")).trim();
      }),
    );
  return {
    mark,
    async diff(since) {
      const diffs = (await mark()).map((tree, at) => {
        const root = at ? `${roots[at]}/` : "";
        return tree === since[at]
          ? ""
          : inRoot(at, "diff-tree", "-p", `--src-prefix=a/${root}`, `--dst-prefix=b/${root}`, since[at]!, tree);
      });
      return (await Promise.all(diffs)).join("").trimEnd();
    },
    async restore(trees, ignored) {
      await mark();
      for (const [at, tree] of trees.entries()) {
        await inRoot(at, "read-tree", "--reset", "-u", tree);
        if (ignored) await inRoot(at, "clean", "-qfdx", "--", ".", ...others(at));
      }
    },
  };
}

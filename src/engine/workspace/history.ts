// Telling what a trial has changed.
import { fstatSync, mkdirSync, writeFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { scan, type Spare } from "./files.ts";
import type { Git } from "./git.ts";

interface Mark {
  tree: string;
  /** The files and whole folders that a .gitignore covers. */
  ignored: string[];
  stamps: Map<string, string>;
}

export interface History {
  /** The state of the files now. */
  mark(): Promise<Mark>;
  diff(since: Mark): Promise<string>;
}

const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
/** Only so many changed files are named in a folder of installed packages, as `npm install` writes thousands. */
const NAMED = 20;
const PACKAGES = /(^|\/)(node_modules|\.?venv)$/;

/** What validia itself writes in a folder: the folders in `ours`, and a file that its output is redirected to. */
export function sparing(folder: string, ours: string[]): Spare {
  const paths = new Set(ours.map((path) => relative(folder, path).replaceAll(sep, "/")).filter(Boolean));
  const logs = [1, 2].map((descriptor) => fstatSync(descriptor)).filter((stats) => stats.isFile());
  return (path, { dev, ino }) => paths.has(path) || logs.some((log) => log.ino === ino && log.dev === dev);
}

/** Names the ignored files that changed. Their text is left out, as it is often huge or secret. */
function ignoredChanges(before: Mark, now: Mark): string[] {
  const ignored = new Set([...before.ignored, ...now.ignored]);
  const counts = new Map<string, number>();
  const lines: string[] = [];
  for (const path of new Set([...before.stamps.keys(), ...now.stamps.keys()])) {
    const [was, is] = [before.stamps.get(path), now.stamps.get(path)];
    if (was === is) continue;
    let top = path;
    while (top && !ignored.has(top)) top = top.slice(0, Math.max(top.lastIndexOf("/"), 0));
    if (!top) continue;
    if (PACKAGES.test(top)) counts.set(top, (counts.get(top) ?? 0) + 1);
    if ((counts.get(top) ?? 0) <= NAMED)
      lines.push(`Ignored file ${was ? (is ? "changed" : "deleted") : "added"}: ${path}`);
  }
  for (const [top, count] of counts) if (count > NAMED) lines.push(`And ${count - NAMED} more in ${top}/`);
  return lines;
}

/** Keeps its records in `store`, so that nothing an agent commits, and no repository of the user's, plays a part. */
export async function historyOf(git: Git, folder: string, store: string, spare: Spare): Promise<History> {
  mkdirSync(join(store, "info"), { recursive: true });
  await git(store, "init", "-q", "--bare", "--template=", "--object-format=sha1");
  // This outranks every .gitattributes, so git compares the bytes as they are.
  writeFileSync(join(store, "info/attributes"), "* -text -filter -ident !eol !working-tree-encoding !diff\n");
  const excludes = join(store, "excludes");
  const run = (...args: string[]): Promise<string> =>
    git(folder, "-c", `core.excludesFile=${excludes}`, `--git-dir=${store}`, "--work-tree=.", ...args);
  // What was ignored at first stays so, or an agent that removed .gitignore would put the text of .env in the diff.
  let pinned: string[] | undefined;

  async function mark(): Promise<Mark> {
    const spared: string[] = [];
    const { stamps, repos } = scan(folder, (path, stats) => spare(path, stats) && spared.push(path) > 0);
    const patterns = [...spared, ...(pinned ?? [])].map((path) => `/${path.replace(/[*?[ \\]/g, "\\$&")}`);
    writeFileSync(excludes, patterns.join("\n"));
    // git looks inside a nested repository only if its index has a file there. `add` drops these again.
    const seeds = repos.flatMap((repo) => ["--cacheinfo", `100644,${EMPTY_BLOB},${repo}/.validia-seed`]);
    if (seeds.length) await run("update-index", "--add", "--replace", ...seeds);
    const status = await run("status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=normal");
    const ignored = status
      .split("\0")
      .flatMap((line) => (line.startsWith("!! ") ? line.slice(3).replace(/\/$/, "") : []));
    pinned ??= ignored;
    await run("add", "-A");
    return { tree: (await run("write-tree")).trim(), ignored, stamps };
  }

  return {
    mark,
    async diff(since) {
      const now = await mark();
      const diff = now.tree === since.tree ? "" : await run("diff-tree", "-p", since.tree, now.tree);
      return (diff + ignoredChanges(since, now).join("\n")).replace(/\n$/, "");
    },
  };
}

import { closeSync, mkdirSync, openSync, readSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { kindAt } from "../base/files.ts";
import { codeOf, messageOf, SpecError } from "../base/problems.ts";
import { contentsOf, type Report } from "./contents.ts";
import { REPORTERS, type ReportKind, type ReportName } from "./reporters.ts";

export type { Report };

/** Where each wanted report goes: a path, or a function that takes its text a piece at a time. */
export type ReportFiles = { [Name in ReportName]?: string | ((text: string) => void) };

const BUFFERED = 2 ** 16;

const wanted = (files: ReportFiles): [ReportName, NonNullable<ReportFiles[ReportName]>][] =>
  (Object.keys(REPORTERS) as ReportName[]).flatMap((name) => (files[name] === undefined ? [] : [[name, files[name]]]));

/** A job's summary is shared by all that a step runs, so it is added to. */
const isShared = (path: string): boolean => path === process.env.GITHUB_STEP_SUMMARY;

const CAUSES: Record<string, string> = {
  EACCES: "permission denied",
  EBUSY: "another program has it open",
  EEXIST: "a part of the path is a file",
  ENOTDIR: "a part of the path is a file",
  ENOSPC: "the disk is full",
};

const cannotWrite = (error: unknown): string => `cannot be written: ${CAUSES[codeOf(error)!] ?? messageOf(error)}`;

function problemWith(path: string, { mark, replaces }: ReportKind): string | undefined {
  if (!path || /[\\/]$/.test(path) || kindAt(path) === "folder") return "name a file, not a folder";
  try {
    mkdirSync(dirname(resolve(path)), { recursive: true });
    const before = statSync(path, { throwIfNoEntry: false });
    // To open a pipe and close it again would end its reader.
    if (before && !before.isFile()) return undefined;
    const file = openSync(path, "a+");
    const head = Buffer.alloc(400);
    readSync(file, head, 0, head.length, 0);
    closeSync(file);
    if (!before) rmSync(realpathSync(path));
    // `--csv cases.csv` and `--markdown prompt.md` are easily taken for inputs.
    if (before?.size && !head.includes(mark) && !replaces?.test(path) && !isShared(path))
      return "this file is not an earlier report, and would be overwritten; name another, or delete it first";
    return undefined;
  } catch (error) {
    return cannotWrite(error);
  }
}

function problemsWith(files: ReportFiles): Map<ReportName, string> {
  const [problems, taken] = [new Map<ReportName, string>(), new Map<string, string>()];
  for (const [name, path] of wanted(files)) {
    if (typeof path !== "string") continue;
    const other = taken.get(resolve(path));
    taken.set(resolve(path), name);
    const problem = other ? `--${other} goes there too; give each its own file` : problemWith(path, REPORTERS[name]);
    if (problem) problems.set(name, `--${name} ${path}: ${problem}`);
  }
  return problems;
}

/** Throws a SpecError unless every report can be written. Call it before the work, so that none is paid for in vain. */
export function checkReportFiles(files: ReportFiles): void {
  const problems = problemsWith(files);
  if (problems.size) throw new SpecError([...problems.values()]);
}

/** Empties earlier reports, so that a command that is killed does not leave yesterday's pass in their place. */
export function clearReportFiles(files: ReportFiles): void {
  for (const [, path] of wanted(files)) {
    if (typeof path === "string" && kindAt(path) && statSync(path).isFile() && !isShared(path)) writeFileSync(path, "");
  }
}

/**
 * Writes reports of stored runs, streaming their trials from disk. One that cannot be finished does not stop the
 * others, and a SpecError then names it.
 *
 * @example
 * await writeReports(await evaluate(["evals"]), { html: "report.html", junit: "junit.xml" });
 */
export async function writeReports(report: Report, files: ReportFiles): Promise<void> {
  const problems = problemsWith(files);
  const contents = await contentsOf(report);
  for (const [name, to] of wanted(files)) {
    if (problems.has(name)) continue;
    const { default: reporter } = await REPORTERS[name].load();
    let file: number | undefined;
    let pending = "";
    const flush = (): void => (typeof to === "string" ? writeFileSync(file!, pending) : to(pending));
    try {
      if (typeof to === "string") file = openSync(to, isShared(to) ? "a" : "w");
      await reporter(contents, (text) => {
        if ((pending += text).length < BUFFERED) return;
        flush();
        pending = "";
      });
      flush();
    } catch (error) {
      if (typeof to !== "string" || !codeOf(error)) throw error;
      problems.set(name, `--${name} ${to}: ${cannotWrite(error)}`);
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
  if (problems.size) throw new SpecError([...problems.values()]);
}

import { closeSync, mkdirSync, openSync, readSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { cannotWrite, kindAt } from "../lib/files.ts";
import { codeOf, SpecError } from "../lib/problems.ts";
import { contentsOf, type Report, type Reporter, type Write } from "./contents.ts";
import { REPORTERS, type ReportName } from "./reporters.ts";

export type { Report };

/** Where each wanted report goes: a path, or a function that takes its text a piece at a time. */
export type ReportFiles = { [Name in ReportName]?: string | Write };

const BUFFERED = 2 ** 16;

/** A job's summary is shared by all that a step runs, so it is added to. */
const isShared = (path: string): boolean => path === process.env.GITHUB_STEP_SUMMARY;

function problemWith(path: string, { mark, replaces }: Reporter): string | undefined {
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

interface Wanted {
  name: ReportName;
  to: string | Write;
  reporter: Reporter;
}

/** The reports that can be written, and why the others cannot. */
async function sortOut(files: ReportFiles): Promise<{ sound: Wanted[]; problems: string[] }> {
  const sound: Wanted[] = [];
  const problems: string[] = [];
  for (const name of Object.keys(REPORTERS) as ReportName[]) {
    const to = files[name];
    if (to === undefined) continue;
    const reporter: Reporter = (await REPORTERS[name].load()).default;
    let problem: string | undefined;
    if (typeof to === "string") {
      const other = sound.find((one) => typeof one.to === "string" && resolve(one.to) === resolve(to));
      problem = other ? `--${other.name} goes there too; give each its own file` : problemWith(to, reporter);
    }
    if (problem) problems.push(`--${name} ${to}: ${problem}`);
    else sound.push({ name, to, reporter });
  }
  return { sound, problems };
}

/** Throws a SpecError unless every report can be written. Call it before the work, so that none is paid for in vain. */
export async function checkReportFiles(files: ReportFiles): Promise<void> {
  const { problems } = await sortOut(files);
  if (problems.length) throw new SpecError(problems);
}

/** Empties earlier reports, so that a command that is killed does not leave yesterday's pass in their place. */
export function clearReportFiles(files: ReportFiles): void {
  for (const path of Object.values(files)) {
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
  const { sound, problems } = await sortOut(files);
  const contents = await contentsOf(report);
  for (const { name, to, reporter } of sound) {
    let file: number | undefined;
    let pending = "";
    const flush = (): void => (typeof to === "string" ? writeFileSync(file!, pending) : to(pending));
    try {
      if (typeof to === "string") file = openSync(to, isShared(to) ? "a" : "w");
      await reporter.render(contents, (text) => {
        if ((pending += text).length < BUFFERED) return;
        flush();
        pending = "";
      });
      flush();
    } catch (error) {
      if (typeof to !== "string" || !codeOf(error)) throw error;
      problems.push(`--${name} ${to}: ${cannotWrite(error)}`);
    } finally {
      if (file !== undefined) closeSync(file);
    }
  }
  if (problems.length) throw new SpecError(problems);
}

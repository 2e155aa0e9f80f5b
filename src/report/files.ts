// The only code that opens a report's file, so the only place that must keep a user's file from being replaced.
import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import { kindAt, tablesRead } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";

/** A GitHub job's summary is shared by all that a step runs, so it is added to. */
const isShared = (path: string): boolean => path === process.env.GITHUB_STEP_SUMMARY;

/** A pipe or a device holds nothing to lose. It is opened only to write the report, as closing it ends its reader. */
const isStream = (path: string): boolean => fs.statSync(path, { throwIfNoEntry: false })?.isFile() === false;

/** Opens a file that is new, empty or an earlier report, and leaves its contents as they are. */
function openIfReport(path: string, mark: RegExp): number {
  if (fs.existsSync(path) && tablesRead.has(fs.realpathSync(path)))
    throw new SpecError("cases or labels are read from this file, and would be overwritten; name another");
  fs.mkdirSync(dirname(resolve(path)), { recursive: true });
  const file = fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_CREAT);
  const head = Buffer.alloc(2 ** 16);
  const text = head.toString("utf8", 0, fs.readSync(file, head, 0, head.length, 0));
  if (!text || mark.test(text) || isShared(path)) return file;
  fs.closeSync(file);
  throw new SpecError("this file is not an earlier report, and would be overwritten; name another, or delete it first");
}

/** Throws unless a report could be written here. It changes no file, and returns the path with its links resolved. */
export function checkReportFile(path: string, mark: RegExp): string {
  if (!path || /[\\/]$/.test(path) || kindAt(path) === "folder") throw new SpecError("name a file, not a folder");
  if (isStream(path)) return resolve(path);
  const existed = fs.existsSync(path);
  fs.closeSync(openIfReport(path, mark));
  const real = fs.realpathSync(path);
  if (!existed) fs.rmSync(real);
  return real;
}

/** Opens a report's file, emptied. The descriptor that is checked is the one written to, so no file can slip between. */
export function openReportFile(path: string, mark: RegExp): number {
  if (isShared(path) || isStream(path)) return fs.openSync(path, "a");
  const file = openIfReport(path, mark);
  fs.ftruncateSync(file);
  return file;
}

/** Empties an earlier report, so that a command that is killed does not leave yesterday's pass in its place. */
export function clearReportFile(path: string, mark: RegExp): void {
  if (fs.existsSync(path) && !isStream(path)) fs.closeSync(openReportFile(path, mark));
}

import { messageOf, SpecError } from "../base/problems.ts";
import annotations from "../report/annotations.ts";
import { contentsOf, type Report } from "../report/contents.ts";
import { checkReportFiles, clearReportFiles, type ReportFiles, writeReports } from "../report/index.ts";
import type { ReportName } from "../report/reporters.ts";
import { EXIT } from "./command.ts";
import { log, write } from "./output.ts";
import type { ReportArgs, Reporting } from "./report-flags.ts";

/** Runs a command between the check of its report files and the writing of them. */
export async function reporting<Args extends ReportArgs & { "dry-run"?: boolean }>(
  args: Args,
  names: ReportName[],
  command: (args: Args & Reporting) => Promise<number>,
): Promise<number> {
  const piped = names.filter((name) => args[name] === "-");
  const onStdout = [...piped.map((name) => `--${name} -`), ...(args.json ? ["--json"] : [])];
  if (onStdout.length > 1) throw new SpecError(`${onStdout.join(" and ")} each print to stdout; keep one`);
  const files: ReportFiles = {};
  for (const name of names) files[name] = piped.includes(name) ? (text) => write(1, text) : args[name];
  await checkReportFiles(files);
  if (args["dry-run"]) return command(args);
  clearReportFiles(files);

  async function finish(report: Report): Promise<boolean> {
    try {
      if (args.annotations) await annotations(await contentsOf(report), (line) => write(onStdout.length ? 2 : 1, line));
      if (names.length) await writeReports(report, files);
      const written = names.filter((name) => !piped.includes(name)).map((name) => args[name]);
      if (written.length && !report.problems) log.info(`wrote ${written.join(", ")}`);
      return true;
    } catch (error) {
      log.error(messageOf(error));
      return false;
    }
  }

  let report: Report = { verdict: "error", runs: [] };
  let code: number;
  try {
    code = await command({ ...args, quiet: piped.length > 0, keep: (kept: Report) => (report = kept) });
  } catch (error) {
    await finish({
      ...report,
      verdict: "error",
      problems: error instanceof SpecError ? error.problems : [messageOf(error)],
    });
    throw error;
  }
  // The runs may all be whole, and the comparison that was to follow never made.
  if (code === EXIT.interrupted && report.verdict !== "error")
    report = { ...report, verdict: "error", problems: ["interrupted before the verdict"] };
  // A gate that failed keeps its code; but success without the report that was asked for would mislead a script.
  return (await finish(report)) ? code : code || EXIT.noVerdict;
}

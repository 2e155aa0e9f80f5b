// How every command that ends in a verdict on runs prints it, writes its reports and exits.
import { resolve } from "node:path";
import { displayPath } from "../lib/files.ts";
import { messageOf, SpecError } from "../lib/problems.ts";
import type { Report } from "../report/contents.ts";
import type { Output, ReportFiles } from "../report/index.ts";
import { REPORTERS, type ReportName } from "../report/reporters.ts";
import { type Arg, EXIT, type Values } from "./command.ts";
import { json, option, toggle } from "./flags.ts";
import { log, print, printJson, wantsColour, widthOf, write } from "./output.ts";

const KINDS = Object.keys(REPORTERS) as ReportName[];
const CODES = { pass: EXIT.ok, fail: EXIT.gate, error: EXIT.noVerdict };

const fileFlags = Object.fromEntries(KINDS.map((kind) => [kind, option("FILE", REPORTERS[kind].description)]));

export const reportFlags = {
  ...(fileFlags as Record<ReportName, Arg<string | undefined>>),
  annotations: toggle("Print what failed as GitHub Actions annotations"),
  json,
};

type ReportArgs = Values<typeof reportFlags>;

const piped = (args: ReportArgs): ReportName[] => KINDS.filter((kind) => args[kind] === "-");

/** The reports that the flags ask for and that can be written, and why the others cannot. */
async function planOutputs(args: ReportArgs): Promise<{ outputs: Output[]; problems: string[] }> {
  if (KINDS.every((kind) => args[kind] === undefined)) return { outputs: [], problems: [] };
  const onStdout = [...piped(args).map((kind) => `--${kind} -`), ...(args.json ? ["--json"] : [])];
  const clash = onStdout.length > 1;
  const files: ReportFiles = {};
  for (const kind of KINDS)
    files[kind] = args[kind] !== "-" ? args[kind] : clash ? undefined : (text) => write(1, text);
  const plan = await (await import("../report/index.ts")).planReports(files);
  if (clash) plan.problems.push(`${onStdout.join(" and ")} each print to stdout; keep one`);
  return plan;
}

/** Throws unless every report that the flags ask for could be written. It writes none. */
export async function reportFiles(args: ReportArgs): Promise<void> {
  const { problems } = await planOutputs(args);
  if (problems.length) throw new SpecError(problems);
}

/** Writes the annotations and the report files, and says whether it could. */
async function deliver(report: Report, args: ReportArgs, outputs: Output[]): Promise<boolean> {
  if (!args.annotations && !outputs.length) return true;
  try {
    const contents = await (await import("../report/contents.ts")).contentsOf(report);
    if (args.annotations) {
      const { default: annotations } = await import("../report/annotations.ts");
      annotations(contents, (line) => write(args.json || piped(args).length ? 2 : 1, line));
    }
    const problems = await (await import("../report/index.ts")).renderReports(contents, outputs);
    if (problems.length) throw new SpecError(problems);
    const written = outputs.flatMap(({ to }) => (typeof to === "string" ? to : []));
    if (written.length && !report.problems) log.info(`wrote ${written.join(", ")}`);
    return true;
  } catch (error) {
    log.error(messageOf(error));
    return false;
  }
}

export interface Ending {
  report: Report;
  interrupted?: boolean;
  /** Prints the result, where that is not the list of its runs. */
  show?(): void;
  /** What to do next. */
  advice?: string;
}

/** Does a command's work, and writes the reports that its flags ask for however it ends. Returns the exit code. */
export async function reported(args: ReportArgs, work: () => Promise<Ending>): Promise<number> {
  const { outputs, problems } = await planOutputs(args);
  let ending: Ending = { report: { verdict: "error", runs: [] } };
  const cutShort = (problems: string[]): Report => ({ ...ending.report, verdict: "error", problems });
  try {
    if (outputs.length) (await import("../report/index.ts")).clearReports(outputs);
    if (problems.length) throw new SpecError(problems);
    ending = await work();
    if (!piped(args).length) await (ending.show ? ending.show() : showRuns(ending.report, args));
  } catch (error) {
    await deliver(cutShort(error instanceof SpecError ? error.problems : [messageOf(error)]), args, outputs);
    throw error;
  }
  const { report, interrupted, advice } = ending;
  if (advice) log.info(advice);
  // The runs may all be whole, and the comparison that was to follow never made.
  const final = interrupted && report.verdict !== "error" ? cutShort(["interrupted before the verdict"]) : report;
  const code = interrupted ? EXIT.interrupted : CODES[report.verdict];
  // A gate that failed keeps its code; but success without the report that was asked for would mislead a script.
  return (await deliver(final, args, outputs)) ? code : code || EXIT.noVerdict;
}

async function showRuns(report: Report, args: ReportArgs): Promise<void> {
  if (args.json) return printJson(asJson(report));
  const { renderRuns } = await import("../report/listing.ts");
  await renderRuns(report.runs, { colour: wantsColour(1), width: widthOf(1) }, print, report.verdict);
  for (const matrix of report.matrices ?? []) print(`\n${(await import("../report/matrix.ts")).renderMatrix(matrix)}`);
  for (const comparison of report.comparisons ?? [])
    print(`\n${(await import("../report/compare-text.ts")).comparisonText(comparison)}`);
}

/** One run is its summary, and several are a list of them. Either way `verdict` is the one behind the exit code. */
function asJson({ verdict, runs, comparisons, matrices = [] }: Report): unknown {
  const against = new Map(
    matrices.flatMap((matrix) => matrix.against.map((one, at) => [matrix.runs[at + 1], one] as const)),
  );
  const summaries = runs.map((run) => ({
    ...run.summary,
    folder: displayPath(run.folder),
    prompt: run.info.prompt_file,
    comparison: comparisons?.find(({ b }) => resolve(b.folder) === run.folder),
    against_first: against.get(run),
  }));
  return summaries.length === 1 ? { ...summaries[0], verdict } : { verdict, runs: summaries };
}

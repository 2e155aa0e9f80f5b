import { basename, resolve } from "node:path";
import type { Comparison } from "../analysis/compare-types.ts";
import { summarizeRun } from "../analysis/summary.ts";
import { worst } from "../analysis/worst.ts";
import { openRun } from "../store/read.ts";
import type { Outcome, Run, RunResult } from "../store/types.ts";
import type { Matrix } from "./matrix.ts";
import { VERDICT_WORDS } from "./summary-text.ts";

/** What a command came to. The result of `evaluate` is one. */
export interface Report {
  /** The one verdict behind the exit code. */
  verdict: Outcome;
  /** The runs whose bars count. */
  runs: RunResult[];
  /** Comparisons that count. Their runs are shown too, but the bars of those that are not in `runs` do not count. */
  comparisons?: Comparison[];
  matrices?: Matrix[];
  /** Why the command came to nothing. */
  problems?: string[];
}

/** A run as reports show it. */
export interface Shown extends RunResult {
  /** Tells it from the report's other runs, and stays the same from one day's run to the next where it can. */
  label: string;
  /** Whether it is one of the report's `runs`. */
  gated: boolean;
  /** It, or its comparison with a baseline, did not pass; its wrong answers are then what to look at. */
  blamed: boolean;
  /** What its bars and its comparison come to together. A baseline has none. */
  word?: string;
}

/** What every reporter is given. */
export interface Contents extends Required<Report> {
  runs: Shown[];
  /** Baselines, then `runs`. */
  shown: Shown[];
  /** A run that a comparison or a matrix names. */
  find(run: { folder: string }): Shown;
}

export type Write = (text: string) => void;

/** A kind of report file. */
export interface Reporter {
  /** How every such report starts, in every version. A file that starts otherwise is the user's, and is kept. */
  mark: RegExp;
  render(contents: Contents, write: Write): void | Promise<void>;
}

export async function withSummary(run: Run): Promise<RunResult> {
  return { ...run, summary: await summarizeRun(run) };
}

export async function contentsOf(report: Report): Promise<Contents> {
  const { verdict, runs, comparisons = [], matrices = [], problems = [] } = report;
  const compared = new Set(comparisons.flatMap(({ a, b }) => [resolve(a.folder), resolve(b.folder)]));
  for (const { folder } of runs) compared.delete(folder);
  const baselines = await Promise.all([...compared].map(async (folder) => withSummary(await openRun(folder))));
  const all = [...baselines, ...runs];
  const labels = labelsOf(all);
  const shown = all.map((run, at): Shown => {
    const gated = at >= compared.size;
    const held = comparisons.filter(({ b }) => resolve(b.folder) === run.folder);
    const own = worst([...held.map(({ outcome }) => outcome), gated ? run.summary.verdict : "pass"]);
    const word = gated || held.length ? verdictWord({ verdict: own, runs: [run], comparisons: held }) : undefined;
    return { ...run, label: labels[at]!, gated, blamed: own !== "pass", word };
  });
  const find: Contents["find"] = ({ folder }) => shown.find((run) => run.folder === resolve(folder))!;
  return { verdict, runs: shown.slice(compared.size), shown, comparisons, matrices, problems, find };
}

/** Each run's suite and target, and as little more as tells it from the others. */
export function labelsOf(runs: Run[]): string[] {
  const details: ((run: Run) => string | undefined)[] = [
    ({ info }) => info.revision && `at ${info.revision.slice(0, 7)}`,
    ({ info }) => info.suite,
    ({ info }) => info.prompt_file && basename(info.prompt_file),
    ({ info }) => info.prompt_file,
    ({ info }) => info.shard && `shard ${info.shard.index}`,
    ({ folder }) => basename(folder),
    ({ folder }) => folder,
  ];
  let labels = runs.map(({ info }) => `${info.name} on ${info.model}`);
  for (const detail of details) {
    const values = runs.map(detail);
    const seen = new Map(labels.map((label) => [label, new Set<unknown>()]));
    labels.forEach((label, at) => seen.get(label)!.add(values[at]));
    labels = labels.map((label, at) => (seen.get(label)!.size > 1 && values[at] ? `${label}, ${values[at]}` : label));
  }
  return labels;
}

/** With no bar and no baseline nothing could have failed, so to say "pass" would claim too much. */
export function verdictWord({ verdict, runs, comparisons = [] }: Report): string {
  const measures = verdict === "pass" && !comparisons.length && runs.every((run) => !run.summary.gates.length);
  return measures ? "MEASURED" : VERDICT_WORDS[verdict];
}

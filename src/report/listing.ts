import { dirname } from "node:path";
import { worst } from "../analysis/worst.ts";
import { sum } from "../lib/collections.ts";
import { displayPath } from "../lib/files.ts";
import { count, printable, thousands } from "../lib/text.ts";
import { indexTrials } from "../store/trials.ts";
import type { Outcome, RunResult, Summary } from "../store/types.ts";
import type { Write } from "./contents.ts";
import { dollars, paint, type Style, TONES } from "./style.ts";
import { headline, SELF_JUDGED, type Spend, tokensText, VERDICT_WORDS, verdictLines } from "./summary-text.ts";
import { renderRun } from "./terminal.ts";
import { caseLines, flawed, seconds } from "./tree.ts";

const isFuller = ({ info }: RunResult): boolean => info.listing === "tree" || info.listing === "checks";

function rule(text: string, mark: string, width: number): string {
  const room = Math.max(2, width - text.length - 2);
  return `${mark.repeat(room >> 1)} ${text} ${mark.repeat(room - (room >> 1))}`;
}

/** Lists a run's cases in the suite's order, and gives the milliseconds of all its trials. */
async function listCases(run: RunResult, titled: boolean, style: Style, write: Write): Promise<number> {
  const { cases, info } = run;
  const all = info.listing === "tree";
  const telling: boolean[] = [];
  const index = await indexTrials(run, ({ passed, checks }, slot) => (telling[slot] = !passed || checks.some(flawed)));
  let title = titled ? [paint(style, "bold", printable(`${info.suite} on ${info.model}`))] : [];
  const lines: string[] = [];
  for (const [place, item] of cases.entries()) {
    const ran = index.of(place);
    const shown = ran.filter(({ slot }) => telling[slot]);
    // Where no repetition got as far as its checks and failed, one that passed shows what they are.
    const sample = all && ran.find(({ slot }) => !telling[slot]);
    if (sample) shown.push(sample);
    if (!shown.length) continue;
    const trials = shown.map(index.read);
    lines.push(...title, ...caseLines({ item, reps: info.reps, ran, trials, style, all }, info.suite), "");
    title = [];
    if (lines.length >= 2000) write(lines.splice(0).join("\n"));
  }
  if (lines.length) write(lines.join("\n"));
  return index.latencies.reduce((total, ms) => total + ms, 0);
}

function spentLines(label: string, parts: (Spend & { cost: number | null })[]): string[] {
  const used = (part: Spend): boolean => part.input_tokens + part.output_tokens > 0;
  const input_tokens = sum(parts, (part) => part.input_tokens);
  const output_tokens = sum(parts, (part) => part.output_tokens);
  const cost = parts.some((part) => part.cost === null && used(part)) ? null : sum(parts, (part) => part.cost ?? 0);
  return parts.some(used) ? [`${label}: ${tokensText({ input_tokens, output_tokens })}, cost ${dollars(cost)}`] : [];
}

/** In place of a block for each of many files: what the cases above do not already show, and what all of them spent. */
function digest(runs: RunResult[], style: Style): string {
  const lines = runs.flatMap(({ info, summary }) => {
    const { verdict, gates, complete, stopped, settled } = summary;
    const evident = complete && !stopped && !settled && !info.reducer && gates.every(({ bar }) => bar === 100);
    if (evident && info.reps === 1 && info.listing === "tree") return [];
    const why = evident
      ? []
      : verdictLines(summary).map((line) => `  ${paint(style, TONES[verdict], printable(line))}`);
    return [printable(`${info.suite} on ${info.model}: ${headline(summary)}`), ...why];
  });
  const summaries = runs.map(({ summary }) => summary);
  const judges = summaries.flatMap(({ judge }) => judge ?? []);
  lines.push(...spentLines("tokens", summaries), ...spentLines("judge", judges));
  if (runs.some(({ info }) => info.self_judged)) lines.push(SELF_JUDGED);
  const folders = [...new Set(runs.map(({ folder }) => `${displayPath(dirname(folder))}/`))];
  return [...lines, printable(`${count(runs.length, "run")} written to ${folders.join(", ")}`)].join("\n");
}

/** `1 failed, 2 passed` */
function totals(results: RunResult[]): string {
  const of = (part: (summary: Summary) => number): number => sum(results, ({ summary }) => part(summary));
  const counts = {
    failed: of(({ graded, passed }) => graded - passed),
    errored: of(({ trials, graded }) => trials - graded),
    "not run": of(({ planned, trials }) => planned - trials),
    passed: of(({ passed }) => passed),
  };
  const parts = Object.entries(counts).flatMap(([word, amount]) => (amount ? `${thousands(amount)} ${word}` : []));
  const planned = of((summary) => summary.planned);
  const repeated = results.some(({ info }) => info.reps > 1);
  return `${parts.join(", ") || "nothing ran"}${repeated ? ` of ${count(planned, "trial")}` : ""}`;
}

/**
 * The terminal report of a command's runs, a piece at a time. `verdict` is the command's, where more than the runs
 * decide it.
 */
export async function renderRuns(results: RunResult[], style: Style, write: Write, verdict?: Outcome): Promise<void> {
  const suites = new Set(results.map(({ info }) => info.suite)).size;
  const trees = results.filter(({ info }) => info.listing === "tree");
  const width = Math.min(style.width, 78);
  if (trees.length) {
    const evals = sum(trees, ({ cases }) => cases.length);
    write(rule(trees[0]!.info.listing_title ?? "Evals", "─", Math.min(width, 54)));
    write(`collected ${thousands(evals)} evals from ${count(trees.length, "file")}\n`);
  }
  // Files that list their cases come first, so that every suite's totals stand together at the end.
  const fuller = results.filter(isFuller);
  const digested = suites > 1 && fuller.length > 1 ? fuller : [];
  // Several targets may have answered the same cases.
  const titled = suites < results.length;
  let ms = 0;
  for (const run of new Set([...trees, ...fuller])) ms += await listCases(run, titled, style, write);
  const blocks = results
    .filter((run) => !digested.length || !isFuller(run))
    .map((run) => renderRun(run, style, !isFuller(run)));
  write([...blocks, ...(digested.length ? [digest(digested, style)] : [])].join("\n\n"));
  if (suites < 2 && !trees.length) return;

  const ofRuns = worst(results.map(({ summary }) => summary.verdict));
  verdict ??= ofRuns;
  const time = trees.length === results.length ? ` in ${seconds(ms)}` : "";
  // A lone run's own block has just given its verdict.
  const line = `${totals(results)}${time}${suites > 1 || verdict !== ofRuns ? `: ${VERDICT_WORDS[verdict]}` : ""}`;
  write(`\n${paint(style, TONES[verdict], rule(line, verdict === "pass" ? "=" : "!", width))}`);
}

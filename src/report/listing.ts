import type { Place } from "../base/stream.ts";
import { dirname } from "node:path";
import { displayPath } from "../base/files.ts";
import { count, printable, thousands } from "../base/text.ts";
import { eachTrial, trialAt } from "../run/store.ts";
import type { Outcome, RunResult, Summary } from "../run/types.ts";
import { dollars, paint, type Style, TONES } from "./style.ts";
import { headline, renderRun, verdictLines } from "./terminal.ts";
import { caseLines, flawed, seconds } from "./tree.ts";

type Write = (text: string) => void;

const VERDICTS = { pass: "PASS", fail: "FAIL", error: "NO VERDICT" };

const isFuller = ({ info }: RunResult): boolean => info.listing === "tree" || info.listing === "checks";
const sum = <T>(items: T[], part: (item: T) => number): number => items.reduce((total, item) => total + part(item), 0);

function rule(text: string, mark: string, width: number): string {
  const room = Math.max(2, width - text.length - 2);
  return `${mark.repeat(room >> 1)} ${text} ${mark.repeat(room - (room >> 1))}`;
}

/** Lists a run's cases in the suite's order, and gives the milliseconds of all its trials. */
async function listCases(run: RunResult, style: Style, write: Write): Promise<number> {
  const { cases, info } = run;
  const all = info.listing === "tree";
  // The last line for a case and a repetition decides, so the file is indexed first and only some lines are read again.
  const index = new Map(
    cases.map(({ id }) => [id, [] as { outcome: Outcome; ms: number; telling: boolean; place: Place }[]]),
  );
  await eachTrial(run, ({ case: id, rep, outcome, latency_ms, checks }, place) => {
    index.get(id)![rep - 1] = { outcome, ms: latency_ms, telling: outcome !== "pass" || checks.some(flawed), place };
  });
  let [ms, lines] = [0, [] as string[]];
  for (const item of cases) {
    const ran = index.get(item.id)!.filter(Boolean);
    ms += sum(ran, (one) => one.ms);
    const shown = ran.filter(({ telling }) => telling);
    // Where no repetition got as far as its checks and failed, one that passed shows what they are.
    const sample = all && ran.find(({ telling }) => !telling);
    const trials = [...shown, ...(sample ? [sample] : [])].map(({ place }) => trialAt(run, place));
    if (!trials.length) continue;
    lines.push(...caseLines({ item, reps: info.reps, ran, trials }, info.suite, style, all), "");
    if (lines.length < 2000) continue;
    write(lines.join("\n"));
    lines = [];
  }
  if (lines.length) write(lines.join("\n"));
  return ms;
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
  const spent = (label: string, parts: Pick<Summary, "input_tokens" | "output_tokens" | "cost">[]): unknown => {
    const [input, output] = [sum(parts, (part) => part.input_tokens), sum(parts, (part) => part.output_tokens)];
    const unknown = parts.some((part) => part.cost === null && part.input_tokens + part.output_tokens > 0);
    const cost = dollars(unknown ? null : sum(parts, (part) => part.cost ?? 0));
    return input + output > 0 && lines.push(`${label}: ${thousands(input)} in, ${thousands(output)} out, cost ${cost}`);
  };
  spent(
    "tokens",
    runs.map(({ summary }) => summary),
  );
  spent(
    "judge",
    runs.flatMap(({ summary }) => summary.judge ?? []),
  );
  if (runs.some(({ info }) => info.self_judged))
    lines.push("judged by the model under test; --judge MODEL names another");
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
  const repeated = results.some(({ info }) => info.reps > 1);
  return (
    (parts.join(", ") || "nothing ran") +
    (repeated
      ? ` of ${count(
          of(({ planned }) => planned),
          "trial",
        )}`
      : "")
  );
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
    write(
      `${rule("Timbal Evals", "─", Math.min(width, 54))}\ncollected ${thousands(evals)} evals from ${count(trees.length, "file")}\n`,
    );
  }
  // Files that list their cases come first, so that every suite's totals stand together at the end.
  const fuller = results.filter(isFuller);
  const digested = suites > 1 && fuller.length > 1 ? fuller : [];
  const repeats = suites < results.length;
  let ms = 0;
  for (const run of [...trees, ...fuller.filter(({ info }) => info.listing !== "tree")]) {
    let titled = !repeats;
    ms += await listCases(run, style, (text) => {
      // Several targets may have answered the same cases.
      if (!titled) write(paint(style, "bold", printable(`${run.info.suite} on ${run.info.model}`)));
      titled = true;
      write(text);
    });
  }
  const blocks = results
    .filter((run) => !digested.length || !isFuller(run))
    .map((run) => renderRun(run, style, !isFuller(run)));
  write([...blocks, ...(digested.length ? [digest(digested, style)] : [])].join("\n\n"));
  if (suites < 2 && !trees.length) return;

  const worst = (["error", "fail"] as const).find((one) => results.some(({ summary }) => summary.verdict === one));
  verdict ??= worst ?? "pass";
  const time = trees.length === results.length ? ` in ${seconds(ms)}` : "";
  // A lone run's own block has just given its verdict.
  const line = `${totals(results)}${time}${suites > 1 || verdict !== (worst ?? "pass") ? `: ${VERDICTS[verdict]}` : ""}`;
  write(`\n${paint(style, TONES[verdict], rule(line, verdict === "pass" ? "=" : "!", width))}`);
}

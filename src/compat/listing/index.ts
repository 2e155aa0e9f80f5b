import { dirname } from "node:path";
import { sum } from "../../lib/collections.ts";
import { displayPath } from "../../lib/files.ts";
import { count, printable, thousands } from "../../lib/text.ts";
import type { Listing } from "../../report/listings.ts";
import { banner, dollars, paint, section, type Style } from "../../report/style.ts";
import { reasonLines } from "../../report/terminal.ts";
import type { Write } from "../../report/types.ts";
import { tokensText } from "../../report/view/figures.ts";
import type { RunView } from "../../report/view/run.ts";
import { indexTrials } from "../../store/trials.ts";
import type { JudgeSpend } from "../../store/types.ts";
import { caseLines, flawed, seconds } from "./tree.ts";

const isTree = ({ info }: RunView): boolean => info.listing === "tree";

/** Writes a run's cases in the suite's order, and returns the milliseconds of all its trials. */
async function listCases(run: RunView, titled: boolean, style: Style, write: Write): Promise<number> {
  const { cases, info } = run;
  const all = isTree(run);
  // A trial can pass with a check that did not hold, and that check is listed too.
  const hasMiss = new Uint8Array(cases.length * info.reps);
  const index = await indexTrials(run, ({ passed, checks }, slot) => {
    hasMiss[slot] = Number(!passed || checks.some(flawed));
  });
  let elapsed = 0;
  let title = titled ? `${paint(style, "bold", printable(`${info.suite} on ${info.model}`))}\n` : "";
  for (let place = 0; place < cases.length; place++) {
    const ran = index.of(place);
    for (const { ms } of ran) elapsed += ms;
    const shown = ran.filter(({ slot }) => hasMiss[slot]);
    // Where no repetition got as far as its checks and failed, one that passed shows what they are.
    const clean = all && ran.find(({ slot }) => !hasMiss[slot]);
    if (clean) shown.push(clean);
    if (!shown.length) continue;
    const listed = { item: cases[place]!, reps: info.reps, ran, trials: shown.map(index.read), style, all };
    write(`${title}${caseLines(listed, info.suite).join("\n")}\n\n`);
    title = "";
  }
  return elapsed;
}

function spentLines(label: string, parts: JudgeSpend[]): string[] {
  const used = (part: JudgeSpend): boolean => part.input_tokens + part.output_tokens > 0;
  const input_tokens = sum(parts, (part) => part.input_tokens);
  const output_tokens = sum(parts, (part) => part.output_tokens);
  const cost = parts.some((part) => part.cost === null && used(part)) ? null : sum(parts, (part) => part.cost ?? 0);
  return parts.some(used) ? [`${label}: ${tokensText({ input_tokens, output_tokens })}, cost ${dollars(cost)}`] : [];
}

/** In place of a block for each of many files: what their cases do not already show, and what all of them spent. */
function summaryOf(runs: RunView[], style: Style): string {
  const lines = runs.flatMap((run) => {
    const { info, coverage, baseline } = run;
    const { gates, complete, stopped, settled } = run.summary;
    // Where every case must pass, the cases above give the verdict.
    const evident =
      complete && !stopped && !settled && !baseline && !info.reducer && gates.every(({ bar }) => bar === 100);
    const details = [...(coverage ? [coverage] : []), ...(evident ? [] : reasonLines(run, style))];
    const title = printable(`${info.suite} on ${info.model}: ${run.headline}`);
    if (details.length) return section(title, details);
    return evident && info.reps === 1 && isTree(run) ? [] : [title];
  });
  const summaries = runs.map(({ summary }) => summary);
  const judges = summaries.flatMap(({ judge }) => judge ?? []);
  const folders = [...new Set(runs.map(({ folder }) => `${displayPath(dirname(folder))}/`))];
  return [
    ...lines,
    ...spentLines("tokens", summaries),
    ...spentLines("judge", judges),
    ...new Set(runs.flatMap(({ selfJudged }) => selfJudged ?? [])),
    printable(`${count(runs.length, "run")} written to ${folders.join(", ")}`),
  ].join("\n");
}

export const listRuns: Listing = async (runs, view, style, write) => {
  const suites = new Set(view.runs.map(({ info }) => info.suite)).size;
  const trees = runs.filter(isTree);
  if (trees.length) {
    const evals = sum(trees, ({ cases }) => cases.length);
    write(`${banner(printable(trees[0]!.info.listing_title ?? "Evals"), "─", Math.min(style.width, 54))}\n`);
    write(`collected ${thousands(evals)} evals from ${count(trees.length, "file")}\n\n`);
  }
  // Several targets may have answered the same cases.
  const titled = suites < view.runs.length;
  let ms = 0;
  for (const run of new Set([...trees, ...runs])) ms += await listCases(run, titled, style, write);
  return {
    summary: suites > 1 && runs.length > 1 ? summaryOf(runs, style) : undefined,
    time: trees.length === view.runs.length ? ` in ${seconds(ms)}` : undefined,
  };
};

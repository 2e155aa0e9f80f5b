import { groupBy } from "../lib/collections.ts";
import { displayPath } from "../lib/files.ts";
import { clip, count, percent, printable, some, thousands } from "../lib/text.ts";
import type { CaseSummary, RunResult, Summary } from "../store/types.ts";
import { columns, dollars, millis, paint, range, section, type Style, TONES } from "./style.ts";
import {
  confusionCells,
  counted,
  headline,
  MOST_LISTED,
  SELF_JUDGED,
  tokensText,
  total,
  verdictLines,
} from "./summary-text.ts";

function failingLines(rows: CaseSummary[], style: Style): string[] {
  const lines = columns(
    rows
      .slice(0, MOST_LISTED)
      .map((row) => [row.title ?? row.case, `${row.passed} of ${row.graded}`, clip(row.reason, 400)]),
  );
  if (rows.length > MOST_LISTED) lines.push(`and ${thousands(rows.length - MOST_LISTED)} more, in trials.jsonl`);
  return style.width < 60 ? lines.map((line) => line.replace(/ {3,}/g, "  ")) : lines;
}

/** One fault usually strikes many cases, so each is told once. The one that stopped the run is in its verdict. */
function errorLines(rows: CaseSummary[], stopped?: string): string[] {
  const faults = [...groupBy(rows, (row) => row.reason)];
  const lines = faults.slice(0, MOST_LISTED).map(([reason, struck]) => {
    const names = struck.map((row) => row.title ?? row.case);
    return reason === stopped ? some(names, 3) : `${some(names, 3)}: ${reason}`;
  });
  if (faults.length > MOST_LISTED)
    lines.push(`and ${count(faults.length - MOST_LISTED, "other fault")}, in trials.jsonl`);
  return lines;
}

function confusionLines(confusion: NonNullable<Summary["confusion"]>): string[] {
  const { answers, rows } = confusionCells(confusion);
  const head = [answers.length ? "expected / got" : "label", ...answers, "recall", "precision"];
  return columns([head, ...rows], { numbers: true });
}

function spendLines(summary: Summary): string[] {
  const { input_tokens, output_tokens, cache_read_tokens, cost, judge, replayed, trials } = summary;
  const used = input_tokens + output_tokens > 0;
  return [
    used && `tokens: ${tokensText(summary)}${cache_read_tokens ? `, ${thousands(cache_read_tokens)} cached` : ""}`,
    (used || !!cost) && `cost: ${dollars(cost)}${cost ? ` (${dollars(cost / trials)} a trial)` : ""}`,
    !!judge && `judge: ${count(judge.calls, "call")}, ${tokensText(judge)}, cost ${dollars(judge.cost)}`,
    replayed > 0 && `replayed from the cache: ${thousands(replayed)} of ${count(trials, "trial")}`,
    summary.latency_p95_ms > 0 &&
      `latency: p50 ${millis(summary.latency_p50_ms)}, p95 ${millis(summary.latency_p95_ms)}`,
  ].filter((line) => line !== false);
}

/** A run's report. With `cases` false, the failing cases are left to a fuller listing. */
export function renderRun({ info, summary, folder }: RunResult, style: Style, cases = true): string {
  const { stopped: cut, ...errors } = summary.errors;
  const heading = !cut ? "errored:" : total(errors) ? "errored or stopped:" : "stopped:";
  const { groups, flaws, pass_at_k = [], served_models, trial_interval, confusion } = summary;
  const byGroup = Object.entries(groups).map(([name, group]) => `${name} ${group.passed}/${group.graded}`);
  const failing = cases ? summary.cases.filter((row) => row.passed < row.graded) : [];
  const errored = cases ? summary.cases.filter((row) => row.errors && row.passed === row.graded) : [];
  const flaky = new Set(summary.flaky);
  const tries = pass_at_k.at(-1);
  const lines = [
    !!info.shard && `shard ${info.shard.index} of ${info.shard.count}: bars apply once the shards are merged`,
    !!trial_interval && summary.graded > 0 && `for these cases alone, counting every trial: ${range(trial_interval)}`,
    served_models.length > 0 && `served by ${some(served_models)}`,
    !!info.self_judged && SELF_JUDGED,
    byGroup.length > 1 && `by group: ${some(byGroup)}`,
    total(flaws) > 0 && `failed before any check: ${counted(flaws)}`,
    total(errors) > 0 && `errors: ${thousands(total(errors))} (${counted(errors)})`,
    ...section("failing:", failingLines(failing, style)),
    ...section(heading, errorLines(errored, summary.stopped)),
    flaky.size > 0 &&
      `flaky: ${some(summary.cases.filter((row) => flaky.has(row.case)).map((row) => row.title ?? row.case))}`,
    !!tries &&
      tries.k > 1 &&
      `pass@${tries.k} ${percent(tries.any)} (any try passes), pass^${tries.k} ${percent(tries.all)} (every try does)`,
    ...section("by label:", confusion && summary.graded > 0 ? confusionLines(confusion) : []),
    ...spendLines(summary),
    !!folder && `written to ${displayPath(folder)}/`,
  ].flatMap((line) => (line === false ? [] : printable(line)));
  const verdicts = verdictLines(summary).map((line) => paint(style, TONES[summary.verdict], printable(line)));
  const title = paint(style, "bold", printable(`${info.name} on ${info.model}: ${headline(summary)}`));
  return section(title, [...lines, ...verdicts]).join("\n");
}

/** A run's verdict, gates and first failures as plain text, for the message of an error. */
export const runText = (run: RunResult): string => renderRun(run, { colour: false, width: Infinity });

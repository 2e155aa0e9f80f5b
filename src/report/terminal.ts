import { displayPath } from "../base/files.ts";
import { clip, count, percent, printable, some, thousands } from "../base/text.ts";
import type { CaseSummary, Gate, RunResult, Summary } from "../run/types.ts";
import { columns, dollars, millis, paint, range, type Style, TONES } from "./style.ts";

/** More than this is for the run folder and the HTML report to show. */
const MOST_LISTED = 25;

const counted = (counts: Record<string, number>): string =>
  Object.entries(counts)
    .map(([name, times]) => `${name} ${thousands(times)}`)
    .join(", ");

const total = (counts: Record<string, number>): number => Object.values(counts).reduce((a, b) => a + b, 0);

/** `18 of 24 passed, 75.0% (95% interval 40.9%-92.9%)`. A sample that stopped early has no plain interval. */
export function headline({ passed, graded, rate, interval, settled, planned }: Summary): string {
  if (rate === null) return planned ? "nothing was graded" : "no case falls in this shard";
  const passes = `${thousands(passed)} of ${thousands(graded)} passed`;
  return settled ? `${passes}, then stopped early` : `${passes}, ${percent(rate)} (95% interval ${range(interval)})`;
}

export function gateText({ kind, name, bar, passed, graded, held }: Gate): string {
  const subject = kind === "rate" ? "the rate" : `${kind} ${name}`;
  return `${subject}, ${thousands(passed)} of ${thousands(graded)}, ${held ? "meets" : "is under"} the bar of ${bar}%`;
}

/** Why a run has the verdict that it has. Empty for a run that only measures. */
export function verdictLines(summary: Summary): string[] {
  const { verdict, complete, settled, gates, stopped } = summary;
  const { stopped: cut = 0, ...errors } = summary.errors;
  if (verdict === "error") {
    const causes = [
      (!complete || cut > 0) &&
        `incomplete, with ${thousands(summary.trials - cut)} of ${count(summary.planned, "trial")} done`,
      cut > 0 && `${count(cut, "trial")} stopped midway`,
      total(errors) > 0 && `${count(total(errors), "trial")} errored`,
    ].filter(Boolean);
    return [`NO VERDICT: ${causes.join("; ")}${stopped ? `${causes.length ? ": " : ""}${stopped}` : ""}`];
  }
  if (settled) {
    const side = settled.above ? "PASS: the whole run would meet" : "FAIL: the whole run would be under";
    return [
      `${side} the bar of ${gates[0]!.bar}%; settled after ${count(settled.cases, "case")}, which saved ${count(settled.saved, "call")}`,
    ];
  }
  const shown = gates.filter((gate) => verdict === "pass" || !gate.held).slice(0, MOST_LISTED);
  return shown.map((gate) => `${gate.held ? "PASS" : "FAIL"}: ${gateText(gate)}`);
}

function failingLines(rows: CaseSummary[], style: Style): string[] {
  if (!rows.length) return [];
  const lines = columns(
    rows
      .slice(0, MOST_LISTED)
      .map((row) => [row.title ?? row.case, `${row.passed} of ${row.graded}`, clip(row.reason, 400)]),
  );
  if (rows.length > MOST_LISTED) lines.push(`and ${thousands(rows.length - MOST_LISTED)} more, in trials.jsonl`);
  return ["failing:", ...lines.map((line) => `  ${style.width < 60 ? line.replace(/ {3,}/g, "  ") : line}`)];
}

/** One fault usually strikes many cases, so each is told once. The one that stopped the run is in its verdict. */
function errorLines(rows: CaseSummary[], heading: string, stopped?: string): string[] {
  const byReason = new Map<string, string[]>();
  for (const { reason, title, case: id } of rows) {
    if (!byReason.has(reason)) byReason.set(reason, []);
    byReason.get(reason)!.push(title ?? id);
  }
  const lines = [...byReason]
    .slice(0, MOST_LISTED)
    .map(([reason, ids]) => `  ${some(ids, 3)}${reason === stopped ? "" : `: ${reason}`}`);
  if (byReason.size > MOST_LISTED)
    lines.push(`  and ${count(byReason.size - MOST_LISTED, "other fault")}, in trials.jsonl`);
  return lines.length ? [heading, ...lines] : [];
}

function confusionLines({ labels, matrix, precision, recall }: NonNullable<Summary["confusion"]>): string[] {
  const share = (value: number | null | undefined): string => (typeof value === "number" ? percent(value) : "-");
  // A wide matrix would wrap into noise, so many labels get precision and recall only.
  const shown = labels.length > 8 ? 0 : labels.length + Number(matrix.some((row) => row.at(-1)));
  const head = [shown ? "expected / got" : "label", ...[...labels, "(other)"].slice(0, shown), "recall", "precision"];
  const rows = labels.map((label, at) => [
    label,
    ...matrix[at]!.slice(0, shown).map(thousands),
    share(recall[at]),
    share(precision[at]),
  ]);
  return [
    "by label:",
    ...columns(
      [head, ...rows],
      head.map((_, at) => at + 1),
    ).map((line) => `  ${line}`),
  ];
}

function spendLines(summary: Summary): string[] {
  const { input_tokens, output_tokens, cache_read_tokens, cost, judge, replayed, trials } = summary;
  const tokens = (input: number, output: number): string => `${thousands(input)} in, ${thousands(output)} out`;
  const used = input_tokens + output_tokens > 0;
  return [
    used &&
      `tokens: ${tokens(input_tokens, output_tokens)}${cache_read_tokens ? `, ${thousands(cache_read_tokens)} cached` : ""}`,
    (used || !!cost) && `cost: ${dollars(cost)}${cost ? ` (${dollars(cost / trials)} a trial)` : ""}`,
    !!judge &&
      `judge: ${count(judge.calls, "call")}, ${tokens(judge.input_tokens, judge.output_tokens)}, cost ${dollars(judge.cost)}`,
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
    !!info.self_judged && "judged by the model under test; --judge MODEL names another",
    byGroup.length > 1 && `by group: ${some(byGroup)}`,
    total(flaws) > 0 && `failed before any check: ${counted(flaws)}`,
    total(errors) > 0 && `errors: ${thousands(total(errors))} (${counted(errors)})`,
    ...failingLines(failing, style),
    ...errorLines(errored, heading, summary.stopped),
    flaky.size > 0 &&
      `flaky: ${some(summary.cases.filter((row) => flaky.has(row.case)).map((row) => row.title ?? row.case))}`,
    !!tries &&
      tries.k > 1 &&
      `pass@${tries.k} ${percent(tries.any)} (any try passes), pass^${tries.k} ${percent(tries.all)} (every try does)`,
    ...(confusion && summary.graded > 0 ? confusionLines(confusion) : []),
    ...spendLines(summary),
    `written to ${displayPath(folder)}/`,
  ].flatMap((line) => (line === false ? [] : printable(line)));
  const verdicts = verdictLines(summary).map((line) => paint(style, TONES[summary.verdict], printable(line)));
  const title = paint(style, "bold", printable(`${info.name} on ${info.model}: ${headline(summary)}`));
  return [title, ...[...lines, ...verdicts].map((line) => `  ${line}`)].join("\n");
}

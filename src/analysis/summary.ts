import { labelOf } from "../checks/label.ts";
import { addCost } from "../core/reply.ts";
import { cached, countIn, sum } from "../lib/collections.ts";
import { clip } from "../lib/text.ts";
import { eachTrial } from "../store/read.ts";
import type { JudgeSpend, Run, Summary, Trial } from "../store/types.ts";
import { type CaseTally, expectedLabel, gatesOf, type Mark, watchSettling } from "./gates.ts";
import { passAllK, passAtK, percentile, runInterval, wilson } from "./stats/interval.ts";

/** The totals of a run, fed its lines in order. It keeps a few numbers for each trial, and never a reply. */
export interface Tally {
  add(trial: Trial): void;
  /** The outcome so far of each of a case's repetitions. */
  marks(id: string): (Mark | undefined)[];
  /** Where the run may stop early: whether it can, or must. */
  settling?: ReturnType<typeof watchSettling>;
  summary(stopped?: string): Summary;
}

export function tally(run: Run): Tally {
  const { info } = run;
  const cases = new Map(run.cases.map((item): [string, CaseTally] => [item.id, { item, marks: [] }]));
  const labels = info.grade?.type === "label" ? info.grade.labels : undefined;
  const spend = { input_tokens: 0, output_tokens: 0, cache_read_tokens: 0, calls: 0, cost: 0 as number | null };
  const served = new Set<string>();
  const settling = info.stop_early && watchSettling(info, [...cases.values()]);
  let judge: JudgeSpend | undefined;

  function add(trial: Trial): void {
    spend.input_tokens += trial.input_tokens;
    spend.output_tokens += trial.output_tokens;
    spend.cache_read_tokens += trial.cache_read_tokens;
    spend.calls += trial.attempts;
    spend.cost = addCost(spend.cost, trial.cost);
    if (trial.judge) {
      judge ??= { calls: 0, input_tokens: 0, output_tokens: 0, cost: 0 };
      judge.calls += trial.judge.calls;
      judge.input_tokens += trial.judge.input_tokens;
      judge.output_tokens += trial.judge.output_tokens;
      judge.cost = addCost(judge.cost, trial.judge.cost);
    }
    if (trial.served_model) served.add(trial.served_model);
    const { item, marks } = cases.get(trial.case)!;
    marks[trial.rep - 1] = {
      passed: trial.passed,
      score: trial.score,
      reason: trial.passed ? "" : clip(trial.reason, 1000),
      fault: trial.error ?? trial.flaw,
      replayed: trial.reused === "cache",
      latency: trial.latency_ms,
      label: labels && !trial.flaw ? answeredLabel(trial, expectedLabel(item), labels) : undefined,
    };
  }

  function summary(stopped?: string): Summary {
    const all = [...cases.values()];
    const marks: Mark[] = [];
    for (const one of all) for (const mark of one.marks) if (mark) marks.push(mark);
    const graded = marks.filter((mark) => mark.passed !== null);
    const passed = sum(graded, (mark) => Number(mark.passed));
    const rows = all.map(caseRow).filter((row) => row.graded + row.errors > 0);
    const latencies = new Float64Array(graded.map((mark) => mark.latency).filter((latency) => latency > 0)).sort();

    const planned = all.length * info.reps;
    const early = marks.length < planned ? settling?.() : undefined;
    const settled = early?.verdict && {
      above: early.verdict === "above",
      cases: early.cases,
      saved: planned - marks.length,
    };
    const complete = marks.length === planned || !!settled;
    const gates = gatesOf(info, all).map((gate) => (settled ? { ...gate, held: settled.above } : gate));
    const repeated = info.reps > 1 && !settled;
    return {
      suite: info.suite,
      model: info.model,
      reps: info.reps,
      validia: info.validia,
      started: info.started,
      trials: marks.length,
      passed,
      graded: graded.length,
      errors: countFaults(marks.filter((mark) => mark.passed === null)),
      interval: settled ? [0, 1] : runInterval(rows.filter((row) => row.graded)),
      cases: rows,
      groups: groupsOf(rows),
      input_tokens: spend.input_tokens,
      output_tokens: spend.output_tokens,
      cache_read_tokens: spend.cache_read_tokens,
      latency_p50_ms: percentile(latencies, 0.5),
      latency_p95_ms: percentile(latencies, 0.95),
      served_models: [...served],
      rate: graded.length ? passed / graded.length : null,
      name: info.name,
      verdict: !complete || graded.length < marks.length ? "error" : gates.every((gate) => gate.held) ? "pass" : "fail",
      complete,
      planned,
      stopped: complete ? undefined : stopped,
      trial_interval: repeated ? wilson(passed, graded.length) : undefined,
      gates,
      flaws: countFaults(graded),
      calls: spend.calls,
      cost: spend.cost,
      judge,
      replayed: marks.filter((mark) => mark.replayed).length,
      flaky: repeated
        ? rows.filter((row) => row.passed > 0 && row.passed < row.graded).map((row) => row.case)
        : undefined,
      pass_at_k: repeated ? passAtEachK(rows, info.reps) : undefined,
      confusion: labels && confusionOf(all, labels),
      settled,
    };
  }

  return { add, summary, settling, marks: (id) => cases.get(id)?.marks ?? [] };
}

/** A stored run's totals, from its trials alone. */
export async function summarizeRun(run: Run): Promise<Summary> {
  const totals = tally(run);
  await eachTrial(run, totals.add);
  return totals.summary();
}

function answeredLabel(trial: Trial, expected: string | undefined, labels: string[]): string | undefined {
  return expected !== undefined && trial.checks[0]?.passed ? expected : labelOf(trial.reply, labels);
}

function caseRow({ item, marks }: CaseTally): Summary["cases"][number] {
  const row = {
    case: item.id,
    group: item.tags[0] ?? "untagged",
    passed: 0,
    graded: 0,
    errors: 0,
    reason: "",
    title: item.title,
  };
  for (const mark of marks) {
    if (!mark) continue;
    if (mark.passed === null) row.errors++;
    else row.graded++;
    if (mark.passed) row.passed++;
    row.reason ||= mark.reason;
  }
  return row;
}

function countFaults(marks: Mark[]): Record<string, number> {
  const counts = new Map<string, number>();
  for (const { fault } of marks) if (fault) countIn(counts, fault);
  return Object.fromEntries(counts);
}

function groupsOf(rows: Summary["cases"]): Summary["groups"] {
  const groups = new Map<string, { passed: number; graded: number }>();
  for (const row of rows) {
    const group = cached(groups, row.group, () => ({ passed: 0, graded: 0 }));
    group.passed += row.passed;
    group.graded += row.graded;
  }
  return Object.fromEntries(groups);
}

/** Means over the cases with at least k graded trials; for the others the figures are undefined. */
function passAtEachK(rows: Summary["cases"], reps: number): Summary["pass_at_k"] {
  return [...new Set([1, 2, 3, 4, 5, 10, 20, 50, 100].filter((k) => k < reps).concat(reps))].flatMap((k) => {
    const enough = rows.filter((row) => row.graded >= k);
    const mean = (of: typeof passAtK): number => sum(enough, (row) => of(row.graded, row.passed, k)!) / enough.length;
    return enough.length ? { k, any: mean(passAtK), all: mean(passAllK) } : [];
  });
}

function confusionOf(cases: CaseTally[], labels: string[]): Summary["confusion"] {
  const places = new Map<string | undefined, number>(labels.map((label, at) => [label, at]));
  const matrix = labels.map(() => Array<number>(labels.length + 1).fill(0));
  for (const { item, marks } of cases) {
    const row = matrix[places.get(expectedLabel(item)) ?? -1];
    for (const mark of marks) if (row && mark && mark.passed !== null) row[places.get(mark.label) ?? labels.length]!++;
  }
  const share = (at: number, counts: number[]): number | null => {
    const total = sum(counts);
    return total ? matrix[at]![at]! / total : null;
  };
  const column = (at: number): number[] => matrix.map((row) => row[at]!);
  const precision = labels.map((_, at) => share(at, column(at)));
  return { labels, matrix, precision, recall: matrix.map((row, at) => share(at, row)) };
}

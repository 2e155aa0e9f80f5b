import { sum } from "../lib/collections.ts";
import { displayPath } from "../lib/files.ts";
import { clip } from "../lib/text.ts";
import { indexTrials, type TrialIndex } from "../store/trials.ts";
import type { Run } from "../store/types.ts";
import type { CaseSide, ComparedRun } from "./compare-types.ts";
import { type Count, percentile, runInterval } from "./stats/interval.ts";

export const LONGEST_TEXT = 2000;

/** A reply and reason this short cost less to keep than to read again. */
const SHORT_TEXT = 160;

/** What a comparison needs of one run. Cases are named by their place in `run.cases`. */
export interface Side extends Pick<TrialIndex, "places" | "bytes"> {
  run: Run;
  served: string[];
  errors: number;
  missing: number;
  /** Trials whose reply came from the cache. */
  replayed: number;
  /** A case's graded trials, each 1 for a pass and 0 for a fail. */
  trials(place: number): number[];
  /** One of a case's trials: one that passed, or one that failed. */
  example(place: number, passed: boolean): CaseSide;
  figures(places: number[]): ComparedRun;
}

/** Reads a run in one pass, keeping a few numbers for each trial and no long reply. */
export async function readSide(run: Run): Promise<Side> {
  const { reps } = run.info;
  const size = run.cases.length * reps;
  const [costs, tokens, cached] = [new Float64Array(size), new Float64Array(size), new Uint8Array(size)];
  const [replies, reasons] = [Array<string | undefined>(size), Array<string>(size)];
  const served = new Set<string>();

  const { places, bytes, outcomes, latencies, of, read } = await indexTrials(run, (trial, at) => {
    const short = trial.reply.length + trial.reason.length <= SHORT_TEXT && !trial.tool_calls.length;
    replies[at] = short ? trial.reply : undefined;
    reasons[at] = short ? trial.reason : "";
    cached[at] = Number(trial.reused === "cache");
    // A reused reply was free this time, but the question is what the answer costs.
    const usage = trial.reused ? trial.response?.usage : trial;
    costs[at] = (trial.reused ? trial.response?.cost : trial.cost) ?? NaN;
    tokens[at] = (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0);
    if (trial.served_model) served.add(trial.served_model);
  });

  const isGraded = (at: number): boolean => outcomes[at] === "pass" || outcomes[at] === "fail";

  function trials(place: number): number[] {
    const graded: number[] = [];
    for (let at = place * reps; at < (place + 1) * reps; at++)
      if (isGraded(at)) graded.push(+(outcomes[at] === "pass"));
    return graded;
  }

  function example(place: number, passed: boolean): CaseSide {
    const entry = of(place, passed ? "pass" : "fail")[0]!;
    const at = entry.slot;
    const { reply, tool_calls, reason } =
      replies[at] === undefined ? read(entry) : { reply: replies[at], tool_calls: [], reason: reasons[at]! };
    const graded = trials(place);
    return {
      passed: sum(graded),
      graded: graded.length,
      rep: (at % reps) + 1,
      reply: clip(reply, LONGEST_TEXT),
      tool_calls: tool_calls.map((call) => clip(call, LONGEST_TEXT)),
      reason: clip(reason, LONGEST_TEXT),
    };
  }

  const errors = sum(outcomes, (outcome) => +(outcome === "error"));
  const missing = sum(outcomes, (outcome) => +!outcome);

  function figures(among: number[]): ComparedRun {
    const total = { passed: 0, graded: 0, rates: 0, cost: 0, tokens: 0, timed: 0 };
    const times = new Float64Array(size);
    const counts = among.map((place): Count => {
      const count = { passed: 0, graded: 0 };
      for (let at = place * reps; at < (place + 1) * reps; at++) {
        if (!isGraded(at)) continue;
        if (outcomes[at] === "pass") count.passed++;
        count.graded++;
        total.cost += costs[at]!;
        total.tokens += tokens[at]!;
        if (latencies[at]! > 0) times[total.timed++] = latencies[at]!;
      }
      total.passed += count.passed;
      total.graded += count.graded;
      total.rates += count.passed / count.graded;
      return count;
    });
    const sorted = times.subarray(0, total.timed).sort();
    const cost = total.cost / total.graded;
    return {
      folder: displayPath(run.folder),
      name: run.info.name,
      model: run.info.model,
      reps,
      passed: total.passed,
      graded: total.graded,
      rate: among.length ? total.rates / among.length : null,
      interval: runInterval(counts),
      cost_per_trial: Number.isNaN(cost) ? null : cost,
      tokens_per_trial: total.tokens / total.graded || 0,
      latency_p50_ms: percentile(sorted, 0.5),
      latency_p95_ms: percentile(sorted, 0.95),
      errors,
      missing,
    };
  }

  const replayed = cached.filter(Boolean).length;
  return { run, places, served: [...served].sort(), bytes, errors, missing, replayed, trials, example, figures };
}

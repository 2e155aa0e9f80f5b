import type { Place } from "../lib/stream.ts";
import { eachTrial, trialReader } from "./read.ts";
import type { Outcome, Run, Trial } from "./types.ts";

/** A trial without its texts. The index reads the whole of it again. */
export interface Entry extends Place {
  /** Its place among all that the run planned: case by case, and within a case by repetition. */
  slot: number;
  outcome: Outcome;
  ms: number;
}

/** A run's trials as columns, by slot. A trial that was never made has no outcome. */
export interface TrialIndex {
  /** Each case's place in `run.cases`. */
  places: Map<string, number>;
  outcomes: (Outcome | undefined)[];
  latencies: Float64Array;
  /** The length of trials.jsonl. */
  bytes: number;
  /** The trials that were made of the case at this place, or those of them with one outcome. */
  of(place: number, only?: Outcome): Entry[];
  read(entry: Entry): Trial;
}

/**
 * The last line for a case and a repetition decides, so a run is indexed first, and only the lines that are shown are
 * read again. `visit` may keep more of each line.
 */
export async function indexTrials(run: Run, visit?: (trial: Trial, slot: number) => void): Promise<TrialIndex> {
  const { reps } = run.info;
  const places = new Map<string, number>();
  run.cases.forEach(({ id }, place) => places.set(id, place));
  const outcomes = Array<Outcome | undefined>(run.cases.length * reps).fill(undefined);
  const column = (): Float64Array => new Float64Array(outcomes.length);
  const [offsets, lengths, latencies] = [column(), column(), column()];
  const bytes = await eachTrial(run, (trial, { offset, length }) => {
    const slot = places.get(trial.case)! * reps + trial.rep - 1;
    outcomes[slot] = trial.outcome;
    offsets[slot] = offset;
    lengths[slot] = length;
    latencies[slot] = trial.latency_ms;
    visit?.(trial, slot);
  });
  function of(place: number, only?: Outcome): Entry[] {
    const entries: Entry[] = [];
    for (let slot = place * reps; slot < (place + 1) * reps; slot++) {
      const outcome = outcomes[slot];
      if (outcome && outcome === (only ?? outcome))
        entries.push({ slot, outcome, ms: latencies[slot]!, offset: offsets[slot]!, length: lengths[slot]! });
    }
    return entries;
  }
  return { places, outcomes, latencies, bytes, of, read: trialReader(run) };
}

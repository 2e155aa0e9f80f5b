import type { Case } from "../core/types.ts";
import { toJson } from "../lib/json.ts";
import type { Redact } from "../lib/redact.ts";
import type { Place } from "../lib/stream.ts";
import { caseHasher } from "./hashes.ts";
import { redactCase, redactInfo, redactTrial } from "./redact.ts";
import type { CallRecord, Run, RunInfo, Summary, Trial } from "./types.ts";

/** Where runs are kept: in folders, or in memory. Either way read.ts reads them back. */
export interface Store {
  /** Makes a new run, holding all but its trials. It returns the run as stored, with no secret in it. */
  create(info: RunInfo, cases: Iterable<Case>, redact: Redact): Run;
  /** Claims a run for this process, and returns the way to give it up. */
  lock(run: Run): () => void;
  /** Readies a run for trials, to follow the first `size` bytes of those that it has. */
  open(run: Run, size: number, redact: Redact): RunWriter;
}

export interface RunWriter {
  /** The place that the next trial will have. */
  size(): number;
  /** Stores trials at once, and returns them as stored. If that fails, none is stored. */
  append(trials: Trial[]): [trial: Trial, place: Place][];
  /** Stores calls whose trials have not ended. */
  journal(records: CallRecord[]): void;
  /** Stores `run.info` again, after a change. */
  saveInfo(): void;
  saveSummary(summary: Summary): void;
  close(): void;
}

/** Keeps runs in their own objects, and writes nothing. */
export const memoryStore: Store = {
  create(info, cases, redact) {
    const hash = caseHasher();
    const stored = Array.from(cases, (item) => redactCase({ ...item, hash: hash(item) }, redact));
    return { folder: "", info: redactInfo(info, redact), cases: stored, trials: [] };
  },
  lock: () => () => {},
  open: ({ trials = [] }, _, redact) => ({
    size: () => trials.length,
    append: (ended) =>
      ended.map((trial) => {
        const json = toJson(trial);
        const stored = redact(json) === json ? trial : redactTrial(trial, redact);
        return [stored, { offset: trials.push(stored) - 1, length: 1 }];
      }),
    journal() {},
    saveInfo() {},
    saveSummary() {},
    close() {},
  }),
};

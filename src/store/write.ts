import {
  appendFileSync,
  closeSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { displayPath, unwritable, writeAtomic, writing } from "../lib/files.ts";
import { toJson } from "../lib/json.ts";
import { tryLock } from "../lib/lock.ts";
import { codeOf, SpecError } from "../lib/problems.ts";
import { type Redact, redactedJson } from "../lib/redact.ts";
import { sweepAfter } from "../lib/sweep.ts";
import type { Run, RunInfo, StoredCase, Summary, Trial } from "./types.ts";

/** `20261007T143012Z` */
export function stampOf(ms: number): string {
  return new Date(ms).toISOString().replace(/[-:]|\.\d+/g, "");
}

/** Claims a run for this process, and returns the way to give it up. */
export function lockRun(folder: string): () => void {
  const lock = writing(folder, () => tryLock(join(folder, "trials.jsonl")));
  if ("release" in lock) return lock.release;
  throw new SpecError(`${displayPath(folder)} is being written by ${lock.holder}; wait for it to end, or stop it`);
}

/** Makes a new run folder, holding all but its trials. It returns the run as stored, with no key in it. */
export function createRun(output: string, info: RunInfo, cases: StoredCase[], redact: Redact): Run {
  let folder: string | undefined;
  try {
    folder = newFolder(output, info);
    const run = { folder, info: redactedJson(info, redact).value, cases: [] as StoredCase[] };
    for (let at = 0; !at || at < cases.length; at += 500) {
      const { values, text } = redactedLines(cases.slice(at, at + 500), redact, ({ id, tags }) => ({ id, tags }));
      run.cases.push(...values);
      appendFileSync(join(folder, "cases.jsonl"), text);
    }
    writeFileSync(join(folder, "trials.jsonl"), "");
    // run.json is what makes a folder a run, so a kill at any moment leaves a run that can be resumed, or none.
    writeJson(folder, "run.json", run.info);
    return run;
  } catch (error) {
    if (folder) rmSync(folder, { recursive: true, force: true });
    throw unwritable(error, output, "choose another folder with -o");
  }
}

/** Values as JSON lines with no secret in them, and as they then stand. What `keep` gives names them, and stays. */
function redactedLines<T>(values: T[], redact: Redact, keep: (value: T) => Partial<T>): { values: T[]; text: string } {
  const text = values.map((value) => `${toJson(value)}\n`).join("");
  if (redact(text) === text) return { values, text };
  const clean = values.map((value) => redactedJson(value, redact, keep(value)));
  return { values: clean.map(({ value }) => value), text: clean.map(({ json }) => `${json}\n`).join("") };
}

function newFolder(output: string, info: RunInfo): string {
  mkdirSync(output, { recursive: true });
  // Only what every file system allows in a name.
  const name = Array.from(info.name.replace(/[^\p{L}\p{N}._-]+/gu, "-"))
    .slice(0, 50)
    .join("")
    .replace(/\.+$/, "");
  for (let clash = 1; ; clash++) {
    const folder = join(output, `${info.started}-${name}${clash > 1 ? `-${clash}` : ""}`);
    try {
      mkdirSync(folder);
      return folder;
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }
}

export interface TrialLog {
  /** Puts trials on disk at once, and returns them as stored. If that fails, the file is as it was. */
  append(trials: Trial[]): Trial[];
  close(): void;
}

/** Opens trials.jsonl to add to it, after its first `size` bytes: whatever lies past them is a torn line. */
export function openLog(run: Run, size: number, redact: Redact): TrialLog {
  const path = join(run.folder, "trials.jsonl");
  const cut = (): void => {
    // Windows cannot truncate through a descriptor that appends.
    const whole = openSync(path, "r+");
    ftruncateSync(whole, size);
    closeSync(whole);
  };
  const file = openSync(path, "a+");
  if (fstatSync(file).size > size) cut();
  const last = Buffer.from("\n");
  if (size) readSync(file, last, 0, 1, size - 1);
  let lead = last[0] === 10 ? "" : "\n";

  function kept({ case: id, tags, reply, response, trace }: Trial): Partial<Trial> {
    const said = toJson([reply, response, trace]);
    return { case: id, tags, ...(redact(said) !== said && { redacted: true }) };
  }
  function append(trials: Trial[]): Trial[] {
    const { values, text } = redactedLines(trials, redact, kept);
    try {
      writeFileSync(file, lead + text);
    } catch (error) {
      cut();
      throw error;
    }
    size += lead.length + Buffer.byteLength(text);
    lead = "";
    sweepAfter(text.length, trials.length);
    return values;
  }

  return {
    append,
    close: () => closeSync(file),
  };
}

export function writeJson(folder: string, name: string, value: unknown): void {
  writeAtomic(join(folder, name), `${toJson(value, 2)}\n`);
}

/** Readies a run for more trials. Its summary goes, so that a kill cannot leave the totals of fewer beside them. */
export function reopen({ folder, info }: Run): void {
  writing(folder, () => {
    writeJson(folder, "run.json", info);
    rmSync(join(folder, "summary.json"), { force: true });
  });
}

export function writeSummary(run: Run, summary: Summary): void {
  writeJson(run.folder, "summary.json", summary);
}

import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Case } from "../core/types.ts";
import { displayPath, unwritable, writeAtomic, writing } from "../lib/files.ts";
import { toJson, writeJsonTo } from "../lib/json.ts";
import { tryLock } from "../lib/lock.ts";
import { codeOf, SpecError } from "../lib/problems.ts";
import type { Redact } from "../lib/redact.ts";
import { lineWriter, type Place, writeInPieces } from "../lib/stream.ts";
import { collectCases, labelRemover } from "./cases.ts";
import { caseHasher } from "./hashes.ts";
import { redactCase, redactInfo, redactTrial } from "./redact.ts";
import type { RunWriter, Store } from "./store.ts";
import type { Run, RunInfo, StoredCase, Summary } from "./types.ts";

const CASES_AT_ONCE = 200;

/** Keeps each run in a folder of its own within `output`. */
export function folderStore(output: string): Store {
  return { create: (info, cases, redact) => createRun(output, info, cases, redact), lock: lockRun, open: openWriter };
}

/** `20261007T143012Z` */
export function stampOf(ms: number): string {
  return new Date(ms).toISOString().replace(/[-:]|\.\d+/g, "");
}

function lockRun({ folder }: Run): () => void {
  const lock = writing(folder, () => tryLock(join(folder, "trials.jsonl")));
  if ("release" in lock) return lock.release;
  throw new SpecError(`${displayPath(folder)} is being written by ${lock.holder}; wait for it to end, or stop it`);
}

function createRun(output: string, given: RunInfo, cases: Iterable<Case>, redact: Redact): Run {
  const info = redactInfo(given, redact);
  let folder: string | undefined;
  try {
    folder = newFolder(output, info);
    const run = { folder, info, cases: writeCases(join(folder, "cases.jsonl"), info, cases, redact) };
    writeFileSync(join(folder, "trials.jsonl"), "");
    // run.json is what makes a folder a run, so a kill at any moment leaves a run that can be resumed, or none.
    writeJson(folder, "run.json", info);
    return run;
  } catch (error) {
    if (folder) rmSync(folder, { recursive: true, force: true });
    throw unwritable(error, output, "choose another folder with -o");
  }
}

/** A case that comes from another run keeps its hash, which was made before any secret was taken out of it. */
function writeCases(
  path: string,
  info: RunInfo,
  cases: Iterable<Case & { hash?: string }>,
  redact: Redact,
): StoredCase[] {
  const [hash, shorten, collected] = [caseHasher(), labelRemover(info), collectCases(path, info)];
  const file = lineWriter(path, 0);
  const pending: StoredCase[] = [];
  function flush(): void {
    const written = appendRedacted(file, pending.splice(0), redact, redactCase, (item) => toJson(shorten(item)));
    for (const [item, place] of written) collected.add(item, place);
  }
  try {
    for (const item of cases) if (pending.push({ ...item, hash: item.hash ?? hash(item) }) === CASES_AT_ONCE) flush();
    flush();
  } finally {
    file.close();
  }
  return collected.list();
}

/** Appends values as lines, and gives each as it was stored. Secrets are rare, so a value is walked only if its line has one. */
function appendRedacted<T>(
  file: ReturnType<typeof lineWriter>,
  values: T[],
  redact: Redact,
  clean: (value: T, redact: Redact) => T,
  lineOf: (value: T) => string = (value) => toJson(value),
): [T, Place][] {
  const stored = [...values];
  const lines = values.map((value, at) => {
    const line = lineOf(value);
    return redact(line) === line ? line : lineOf((stored[at] = clean(value, redact)));
  });
  return file.append(lines).map((place, at) => [stored[at]!, place]);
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

function openWriter(run: Run, size: number, redact: Redact): RunWriter {
  const { folder } = run;
  // The old verdicts go first, so that a kill cannot leave the totals of fewer trials beside the new ones.
  for (const name of size ? ["summary.json", "baseline.json"] : []) rmSync(join(folder, name), { force: true });
  const trials = lineWriter(join(folder, "trials.jsonl"), size);
  const journalPath = join(folder, "calls.jsonl");
  let journal: ReturnType<typeof lineWriter> | undefined;
  return {
    size: trials.size,
    append: (ended) => appendRedacted(trials, ended, redact, redactTrial),
    journal(records) {
      journal ??= lineWriter(journalPath, statSync(journalPath, { throwIfNoEntry: false })?.size ?? 0);
      journal.append(records.map((record) => toJson(record)));
    },
    // A resumed run takes today's target as it is. It is cleaned in place, as reports are made from it too.
    saveInfo: () => writeJson(folder, "run.json", Object.assign(run.info, redactInfo(run.info, redact))),
    saveSummary(summary) {
      writeSummary(run, summary);
      if (summary.verdict !== "error") rmSync(journalPath, { force: true });
    },
    close() {
      trials.close();
      journal?.close();
    },
  };
}

export function writeJson(folder: string, name: string, value: unknown): void {
  writeAtomic(join(folder, name), `${toJson(value, 2)}\n`);
}

/** The verdict on disk is the command's: with a baseline, there is none until the comparison has been made. */
export function writeSummary({ folder, info }: Run, summary: Summary): void {
  const compared = info.baseline ? (summary.baseline?.outcome ?? "error") : "pass";
  const verdict = compared === "pass" || summary.verdict === "error" ? summary.verdict : compared;
  writeInPieces(join(folder, "summary.json"), (write) => writeJsonTo({ ...summary, verdict }, write));
}

import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Reply, withLastOutput } from "../core/reply.ts";
import { displayPath, kindAt, MAX_DEPTH, readText } from "../lib/files.ts";
import { isTable, parseJson, type Table, tooDeepAt, tryJson } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { eachLine, lineReader, type Place } from "../lib/stream.ts";
import { sweepAfter } from "../lib/sweep.ts";
import { quote } from "../lib/text.ts";
import type { Run, RunInfo, StoredCase, Trial } from "./types.ts";

/** Text shorter than this cannot cost much to parse, however it nests. */
const SHORT = 2 ** 18;

/** What we store wraps users' values in a few levels of its own. */
function tryStored(text: string): unknown {
  return text.length > SHORT && tooDeepAt(text, 3 * MAX_DEPTH) >= 0 ? undefined : tryJson(text);
}

/** Streams a run's file of JSON lines, and gives the length of its whole ones. `visit` returns what is wrong with one. */
function eachRecord(path: string, visit: (value: Table, place: Place, text: string) => string | void): number {
  const name = displayPath(path);
  if (kindAt(path) !== "file") throw new SpecError(`${name}: no such file; the run folder is not whole`);
  let line = 0;
  function take(text: string, place: Place): void {
    line++;
    if (!text.trim()) return;
    const value = tryStored(text);
    const problem = isTable(value) ? visit(value, place, text) : "not a JSON object";
    if (problem)
      throw new SpecError(`${name}:${line}: ${problem}; the file is damaged, so restore it or remove the line`);
    sweepAfter(place.length);
  }
  return eachLine(path, take, tryStored);
}

function readInfo(folder: string): RunInfo {
  const path = join(folder, "run.json");
  if (!kindAt(path)) throw new SpecError(`${displayPath(folder)}: not a run folder, as it has no run.json`);
  const info = tryStored(readText(path));
  if (isTable(info) && typeof info.format === "number" && info.format > 1) {
    throw new SpecError(
      `${displayPath(path)}: written by a newer validia (${String(info.validia)}); upgrade to open it`,
    );
  }
  if (!isTable(info) || info.format !== 1 || !Number.isInteger(info.reps) || !isTable(info.bars)) {
    throw new SpecError(`${displayPath(path)}: not a run's description; the file is damaged, so restore it`);
  }
  return info as unknown as RunInfo;
}

/** Opens a run folder, or the one that holds the named file. */
export async function openRun(path: string): Promise<Run> {
  const folder = resolve(kindAt(path) === "file" ? dirname(path) : path);
  const info = readInfo(folder);
  const cases: StoredCase[] = [];
  const file = join(folder, "cases.jsonl");
  eachRecord(file, (item) => {
    if (typeof item.id !== "string" || !Array.isArray(item.tags) || !Array.isArray(item.checks)) return "not a case";
    cases.push(item as unknown as StoredCase);
  });
  if (cases.length !== info.cases) {
    throw new SpecError(`${displayPath(file)}: holds ${cases.length} of the run's ${info.cases} cases; restore it`);
  }
  return { folder, info, cases };
}

export interface RunQuery {
  /** The folder that holds the runs. */
  output: string;
  /** The working folder; the process's by default. */
  cwd?: string;
  /** For `last`: only runs of this suite file, and on this target. */
  suite?: string;
  model?: string;
  /** For `last`: only the baselines made of this commit. Without it, no such baseline counts. */
  revision?: string;
  /** For `last`: any further condition. */
  where?(info: RunInfo): boolean;
}

/** The run folders within a folder that is not itself a run, such as the output folder or a downloaded CI artifact. */
export function runsWithin(folder: string): string[] {
  const isRun = (path: string): boolean => kindAt(join(path, "run.json")) === "file";
  if (kindAt(folder) !== "folder" || isRun(folder)) return [];
  return readdirSync(folder)
    .sort()
    .map((name) => join(folder, name))
    .filter(isRun);
}

/** Opens a RUN argument: a folder, its bare name, or `last`. A folder of runs stands for the last of them. */
export async function findRun(argument: string, query: RunQuery): Promise<Run> {
  const { output, suite, model, cwd = process.cwd() } = query;
  if (argument !== "last") {
    const folder = [resolve(cwd, argument), resolve(output, argument)].find(kindAt);
    if (!folder || !argument) throw new SpecError(`no such run: ${quote(argument)}; name a run folder, or \`last\``);
    return runsWithin(folder).length ? findRun("last", { ...query, output: folder }) : openRun(folder);
  }
  const runs = runsWithin(output)
    .map((folder) => ({ folder, info: readInfo(folder) }))
    .filter(({ info }) => (!suite || info.suite === displayPath(suite, cwd)) && (!model || info.model === model))
    .filter(({ info }) => info.revision === query.revision && (query.where?.(info) ?? true))
    .sort((a, b) => b.info.started_ms - a.info.started_ms);
  // The runs of one command share their starting time.
  const newest = runs.filter(({ info }) => info.started_ms === runs[0]!.info.started_ms);
  if (newest.length === 1) return openRun(newest[0]!.folder);
  const of = `${suite ? ` of ${displayPath(suite)}` : ""}${model ? ` on ${model}` : ""}`;
  if (!newest.length) throw new SpecError(`last: there is no run${of} in ${displayPath(output)}`);
  throw new SpecError(
    `last: one command made several runs; name one of ${newest.map(({ folder }) => displayPath(folder)).join(", ")}`,
  );
}

/**
 * Streams every line of trials.jsonl, and gives the length of its whole lines. For one case and rep the last line
 * gives the outcome, but every line counts towards spend.
 */
export async function eachTrial(run: Run, visit: (trial: Trial, place: Place, line: string) => void): Promise<number> {
  const ids = new Set(run.cases.map((item) => item.id));
  return eachRecord(join(run.folder, "trials.jsonl"), (value, place, line) => {
    const trial = value as unknown as Trial;
    if (!ids.has(trial.case)) return `the run has no case ${quote(trial.case)}`;
    if (!Number.isInteger(trial.rep) || trial.rep < 1 || trial.rep > run.info.reps)
      return `the run has no rep ${trial.rep}`;
    if (trial.outcome !== (trial.passed === null ? "error" : trial.passed ? "pass" : "fail")) return "not a trial";
    visit(trial, place, line);
  });
}

/** The ids of the cases with a trial that failed, errored or never ran. */
export async function notPassed(run: Run): Promise<Set<string>> {
  const passes = new Map(run.cases.map((item) => [item.id, new Set<number>()]));
  await eachTrial(run, (trial) => void passes.get(trial.case)![trial.passed ? "add" : "delete"](trial.rep));
  return new Set([...passes].filter(([, reps]) => reps.size < run.info.reps).map(([id]) => id));
}

/** Reads lines again, so that replies need not be held in memory. */
export function trialReader(run: Run): (place: Place) => Trial {
  const read = lineReader(join(run.folder, "trials.jsonl"));
  return (place) => parseJson(read(place)) as Trial;
}

/** The Reply that a line holds, if the target gave one. */
export function replyOf(trial: Trial): Reply | undefined {
  return trial.response && { ...trial.response, text: trial.reply, trace: withLastOutput(trial.trace, trial.reply) };
}

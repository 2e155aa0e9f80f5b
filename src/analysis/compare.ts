import { createReadStream, realpathSync } from "node:fs";
import { join } from "node:path";
import { inputText } from "../core/messages.ts";
import { displayPath } from "../lib/files.ts";
import { equal } from "../lib/json.ts";
import { collect, SpecError } from "../lib/problems.ts";
import { clip, count } from "../lib/text.ts";
import { notPassed } from "../store/read.ts";
import type { Run, StoredCase } from "../store/types.ts";
import { settingsThatDiffer } from "./compare-settings.ts";
import { LONGEST_TEXT, readSide, type Side } from "./compare-side.ts";
import type { ChangedCase, CompareOptions, Comparison } from "./compare-types.ts";
import { comparePairs, type Pair, pairOf } from "./stats/paired.ts";

export type * from "./compare-types.ts";

/**
 * Compares run B with run A, case by case. It throws a SpecError where there is nothing to compare: one run twice, no
 * shared case, or a run that stopped early.
 */
export async function compareRuns(a: Run, b: Run, options: CompareOptions = {}): Promise<Comparison> {
  return compareSides(await readSide(a), await readSide(b), options);
}

/**
 * Compares each later run with the first, corrected for the number of comparisons. Entry i is for `runs[i + 1]`, and
 * says why where the two cannot be compared.
 */
export async function compareWithFirst(
  [first, ...others]: Run[],
  options: CompareOptions = {},
): Promise<(Comparison | { refusal: string })[]> {
  if (!first || !others.length) return [];
  const base = await readSide(first);
  const results: (Comparison | { refusal: string })[] = [];
  for (const other of others) {
    const problems: string[] = [];
    const compare = async (): Promise<Comparison> =>
      compareSides(base, await readSide(other), { comparisons: others.length, ...options });
    results.push((await collect(problems, compare)) ?? { refusal: problems.join("; ") });
  }
  return results;
}

async function compareSides(a: Side, b: Side, options: CompareOptions): Promise<Comparison> {
  const { alpha = 0.05, comparisons = 1, max_drop, listed } = options;
  if (!(alpha > 0 && alpha < 1)) throw new SpecError(`alpha: expected a number between 0 and 1, got ${alpha}`);
  if (max_drop !== undefined && !(max_drop >= 0)) throw new SpecError(`max_drop: expected 0 or more, got ${max_drop}`);
  await refuseUnfair(a, b);
  const { pairs, inA, inB, ...unpaired } = pairCases(a, b);
  if (!pairs.length && !unpaired.ungraded.length) {
    const why = unpaired.edited.length ? ` that is unchanged (${count(unpaired.edited.length, "case")} edited)` : "";
    throw new SpecError(`${nameOf(a)} and ${nameOf(b)} share no case${why}; run both on the same cases`);
  }

  const paired = comparePairs(pairs, { alpha, comparisons });
  const faults = [...faultsOf("A", a), ...faultsOf("B", b)];
  if (faults.length) {
    // The trials without a verdict may be just those that would have gone the other way.
    paired.verdict = "undecided";
    paired.interval = [Math.min(paired.interval[0], 0), Math.max(paired.interval[1], 0)];
  }
  const drop = Number((-paired.difference * 100).toFixed(9));
  const failures = paired.verdict === "worse" ? ["B is worse than A"] : [];
  if (max_drop !== undefined && drop > max_drop)
    failures.push(`the drop of ${Number(drop.toPrecision(4))} points is more than the ${max_drop} allowed`);

  const moved = (sign: number): number[] =>
    [...pairs.keys()]
      .filter((at) => pairs[at]!.difference * sign > 0)
      .sort((one, other) => (pairs[other]!.difference - pairs[one]!.difference) * sign);
  const [fell, rose] = [moved(-1), moved(1)];
  const changed = [...fell, ...rose].slice(0, listed).map((at): ChangedCase => {
    const { id, title, input } = b.run.cases[inB[at]!]!;
    const { difference } = pairs[at]!;
    const sides = { a: a.example(inA[at]!, difference < 0), b: b.example(inB[at]!, difference > 0) };
    return { case: id, title, input: clip(inputText(input), LONGEST_TEXT), difference, ...sides };
  });

  return {
    outcome: faults.length ? "error" : failures.length ? "fail" : "pass",
    reasons: faults.length ? faults : failures,
    ...paired,
    difference: pairs.length ? paired.difference : null,
    alpha,
    comparisons,
    max_drop,
    a: a.figures(inA),
    b: b.figures(inB),
    cases: pairs.length,
    up: rose.length,
    down: fell.length,
    changed,
    ...unpaired,
    differs: settingsThatDiffer(a, b),
  };
}

type Pairing = Pick<Comparison, "added" | "removed" | "edited" | "ungraded"> & {
  pairs: Pair[];
  /** Each pair's place in each run. */
  inA: number[];
  inB: number[];
};

/** The hash leaves variables out, as each prompt picks its own; one that both runs used must still hold the same. */
export function sameCase(a: StoredCase, b: StoredCase): boolean {
  const [before, after] = [a.vars, b.vars];
  if (a.hash !== b.hash || !before || !after) return a.hash === b.hash;
  return Object.keys(before).every((name) => !Object.hasOwn(after, name) || equal(before[name], after[name]));
}

function pairCases(a: Side, b: Side): Pairing {
  const found: Pairing = { pairs: [], inA: [], inB: [], added: [], removed: [], edited: [], ungraded: [] };
  b.run.cases.forEach((item, placeB) => {
    const { id } = item;
    const placeA = a.run.cases[placeB]?.id === id ? placeB : a.places.get(id);
    if (placeA === undefined) return found.added.push(id);
    if (!sameCase(a.run.cases[placeA]!, item)) return found.edited.push(id);
    const [before, after] = [a.trials(placeA), b.trials(placeB)];
    if (!before.length || !after.length) return found.ungraded.push(id);
    found.pairs.push(pairOf(before, after));
    found.inA.push(placeA);
    return found.inB.push(placeB);
  });
  if (a.run.cases.length > b.run.cases.length - found.added.length)
    found.removed = a.run.cases.map((item) => item.id).filter((id) => !b.places.has(id));
  return found;
}

const nameOf = ({ run }: Side): string => displayPath(run.folder);

function faultsOf(letter: string, { errors, missing }: Side): string[] {
  const faults = errors ? [`${count(errors, "trial")} of ${letter} errored`] : [];
  return missing ? [...faults, `${letter} is incomplete, with ${count(missing, "trial")} still to run`] : faults;
}

async function refuseUnfair(a: Side, b: Side): Promise<void> {
  if (realpathSync(a.run.folder) === realpathSync(b.run.folder))
    throw new SpecError(`both runs are ${nameOf(a)}; name two different runs`);
  if (a.bytes && a.bytes === b.bytes && equal(a.run.info, b.run.info) && (await digest(a)) === (await digest(b)))
    throw new SpecError(`${nameOf(b)} is a copy of ${nameOf(a)}; name two different runs`);
  await refuseRerun(a.run, b.run, nameOf(b));
  await refuseRerun(b.run, a.run, nameOf(a));
  for (const side of [a, b]) {
    if (!side.run.info.stop_early || !side.missing) continue;
    const { summarizeRun } = await import("./summary.ts");
    // Such a run ended on a streak, so the cases it holds lean the way of its verdict.
    if ((await summarizeRun(side.run)).settled)
      throw new SpecError(
        `${nameOf(side)}: stopped early, so its cases are no fair sample; run it without --stop-early`,
      );
  }
}

/** Fewer cases than this give no verdict, fair or not. */
const FEWEST_CASES = 6;

/** Cases picked because they failed can only rise, so chance alone would make a second run of them `better`. */
export async function refuseRerun(whole: Run, part: Pick<Run, "info" | "cases">, name: string): Promise<void> {
  const { length } = part.cases;
  if (!part.info.filtered || length < FEWEST_CASES || length >= whole.cases.length) return;
  const failed = await notPassed(whole);
  if (failed.size === length && part.cases.every(({ id }) => failed.has(id))) throw unfairRerun(name, whole);
}

export function unfairRerun(name: string, whole: Run): SpecError {
  return new SpecError(
    `${name} has only the cases that failed in ${displayPath(whole.folder)}, which chance alone would make look better; run every case to compare`,
  );
}

async function digest({ run }: Side): Promise<string> {
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  for await (const chunk of createReadStream(join(run.folder, "trials.jsonl"))) hash.update(chunk);
  return hash.digest("hex");
}

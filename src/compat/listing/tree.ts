import { rounded } from "../../checks/combine.ts";
import type { CheckResult } from "../../checks/types.ts";
import { groupBy, sum } from "../../lib/collections.ts";
import { toJson } from "../../lib/json.ts";
import { clip, printable } from "../../lib/text.ts";
import { paint, type Style, TONES } from "../../report/style.ts";
import type { Entry } from "../../store/trials.ts";
import type { Outcome, StoredCase, Trial } from "../../store/types.ts";

// One case as the terminal lists it: every check as a tree, or only those that did not hold.

/** A case with its repetitions. Only the trials that have something to show are read whole. */
export interface Listed {
  item: StoredCase;
  reps: number;
  ran: Entry[];
  trials: Trial[];
  style: Style;
  /** Checks that held are shown too. */
  all: boolean;
}

interface Node {
  line: string;
  /** More on it, for the next line. */
  note?: string;
  children: Node[];
}

const MARKS = { pass: "✓", fail: "✗", error: "⊘" };
const BADGES = { pass: "PASSED", fail: "FAILED", error: "ERROR" };

export const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)}s`;

/** Whether a check, or any part of it, did not hold. */
export const flawed = ({ passed, parts }: CheckResult): boolean => !passed || !!parts?.some(flawed);

/** A sequence's first part is the match itself, which its own line stands for. */
function split(result: CheckResult): [own: CheckResult, parts: CheckResult[]] {
  const [first, ...rest] = result.parts ?? [];
  if (!first || !result.sequence) return [result, result.parts ?? []];
  return [{ ...first, sequence: true, actual: result.actual }, rest];
}

function marked(style: Style, outcome: Outcome, text: string, detail = ""): string {
  return `${paint(style, TONES[outcome], MARKS[outcome])} ${printable(text)}${detail && `  ${paint(style, TONES[outcome], printable(detail.replace(/\n\s*/g, " ")))}`}`;
}

const times = (amount: number, { ran, reps }: Listed): string => (reps > 1 ? ` [${amount} of ${ran.length}]` : "");

/** A node for each check, from its results in several trials. What it shows is the first that did not hold. */
function nodesOf(lists: CheckResult[][], listed: Listed): Node[] {
  const { style, all } = listed;
  const longest = lists.reduce((most, list) => (list.length > most.length ? list : most), []);
  return longest.flatMap(({ name }, at) => {
    const results = lists.flatMap((list) => (list[at]?.name === name ? [split(list[at])] : []));
    const misses = results.map(([own]) => own).filter((own) => !own.passed);
    const inner = results.map(([, parts]) => parts);
    const children = nodesOf(inner, listed);
    const [miss] = misses;
    if (!miss) return all || children.length ? { line: marked(style, "pass", name), children } : [];
    const [outcome, title] = [miss.passed === null ? "error" : "fail", name + times(misses.length, listed)] as const;
    const { actual, bar, score, sequence, code } = miss;
    // Its parts give their own reasons, so it gives only the score that it fell short with.
    const shortfall = bar === undefined || score === null ? "" : `scored ${rounded(score)}, under ${bar}`;
    const reason = children.length && miss.parts ? shortfall : clip(miss.reason, 1000);
    if (actual === undefined) return { line: marked(style, outcome, title, reason), children };
    const got = `got ${sequence ? actual || "none" : toJson(actual)}`;
    // The reason for a mismatch only repeats what the name and the value show.
    const note = all && code === "mismatch" ? undefined : reason;
    return { line: marked(style, outcome, title, got), note, children };
  });
}

function branches(nodes: Node[], indent: string, style: Style): string[] {
  return nodes.flatMap(({ line, note, children }, at) => {
    const [fork, below] = at < nodes.length - 1 ? ["├── ", "│   "] : ["└── ", "    "];
    const more = note ? `${indent}${below}${children.length ? "│ " : "  "}${paint(style, "dim", printable(note))}` : [];
    return [`${indent}${fork}${line}`, more, branches(children, indent + below, style)].flat();
  });
}

/** Why trials ended before any check: a crash, a timeout, a reply that was cut off. */
function causesOf(listed: Listed): Node[] {
  const cutShort = listed.trials.filter(({ checks, passed }) => !passed && !checks.some(flawed));
  return [...groupBy(cutShort, (trial) => trial.reason)].map(([reason, trials]) => ({
    line: marked(listed.style, trials[0]!.outcome, clip(reason, 2000) + times(trials.length, listed)),
    children: [],
  }));
}

/** A case's heading, and under it every check (`all`) or those that did not hold. */
export function caseLines(listed: Listed, file: string): string[] {
  const { item, reps, ran, trials, style, all } = listed;
  const has = (outcome: Outcome): boolean => ran.some((one) => one.outcome === outcome);
  // As for a whole run, a missing verdict outranks a failure.
  const outcome = has("error") || ran.length < reps ? "error" : has("fail") ? "fail" : "pass";
  const badge = outcome === "error" && !has("error") ? "INCOMPLETE" : BADGES[outcome];
  const scores = trials.flatMap(({ score }) => score ?? []);
  const timed = ran.filter((one) => one.ms || one.outcome !== "error");
  const labels = [
    ...item.tags,
    reps > 1 && `${ran.filter((one) => one.outcome === "pass").length} of ${reps} passed`,
    !all && scores.length > 0 && `score ${+Math.min(...scores).toFixed(2)}`,
    // A trial that brought no reply has no time.
    timed.length > 0 && seconds(sum(timed, (one) => one.ms) / timed.length),
  ].flatMap((label) => (label === false ? [] : `[${label}]`));
  const heading =
    `${paint(style, TONES[outcome], ` ${badge} `)} ${printable(`${file}::${item.id}`)} ${paint(style, "dim", printable(labels.join(" ")))}`.trimEnd();

  const results = trials.map(({ checks }) => checks);
  const children = [...nodesOf(results, listed), ...causesOf(listed)];
  const root = trials.find(({ response }) => response?.root)?.response!.root!.name ?? item.target?.split("::").at(-1);
  return [heading, ...branches(all && root ? [{ line: printable(root), children }] : children, "", style)];
}

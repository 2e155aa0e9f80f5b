import type { CaseSide, ChangedCase, ComparedRun, Comparison, Setting } from "../analysis/compare-types.ts";
import { clip, collapse, count, percent, printable, some, thousands } from "../lib/text.ts";
import { columns, dollars, glimpse, millis, range, section } from "./style.ts";

/** How many changed cases, and names of cases left out, the terminal lists unless asked for all. */
export const LISTED = 20;

/** Said aloud, because the usual cause is a baseline that already holds the change. */
export const NOTHING_DIFFERS = "nothing in the prompt, tools, model or settings";

/** A difference of rates as `+12.5`. Rounding never makes it 0.0, which would read as no change. */
export function points(fraction: number): string {
  if (fraction === 0) return "0.0";
  return `${fraction > 0 ? "+" : "-"}${Math.max(0.1, Math.abs(fraction) * 100).toFixed(1)}`;
}

/** The difference with its interval and p-value, on one line. */
export function differenceText({ difference, interval, p_value, alpha, comparisons }: Comparison): string {
  if (difference === null) return "unknown, as no case was graded in both runs";
  const ends = `${Number((100 - alpha * 100).toFixed(6))}% interval ${interval.map(points).join(" to ")}`;
  const p = p_value < 0.0001 ? "p < 0.0001" : `p = ${Number(p_value.toPrecision(3))}`;
  return `${points(difference)} points (${ends}, ${p}${comparisons > 1 ? `, corrected for ${comparisons} comparisons` : ""})`;
}

/** The verdict and what follows from it, as plain sentences. They hold none of the user's text. */
export function comparisonLines(comparison: Comparison): string[] {
  const { outcome, reasons, verdict, detectable, cases, min_cases } = comparison;
  if (outcome === "error")
    return [`No verdict: ${reasons.join("; ")}. Finish with \`validia run SUITE --resume RUN\`.`];
  const lines = [`Verdict: ${verdict}`];
  if (verdict === "undecided") {
    lines.push(
      detectable === null
        ? `The suite is too small for any verdict: ${count(cases, "case")} compared, and at least ${min_cases} must change.`
        : `This suite could detect a change of about ${Math.ceil(detectable * 1000) / 10} points (4 times in 5); a smaller one may well be missed.`,
    );
  }
  return outcome === "fail" ? [...lines, `Failed: ${reasons.join("; ")}.`] : lines;
}

/** The same on one line. */
export const comparisonLine = (comparison: Comparison): string =>
  comparisonLines(comparison)
    .map((line) => line.replace(/\.?$/, "."))
    .join(" ");

/** The verdict and the difference, for a report that has room for one message. */
export const comparisonMessage = (comparison: Comparison): string =>
  `${comparisonLine(comparison)} Difference: ${differenceText(comparison)}`;

/** The cases that were not compared, under titles such as `3 added`. */
export function leftOut(comparison: Comparison): { title: string; ids: string[] }[] {
  return (["added", "removed", "edited", "ungraded"] as const)
    .map((kind) => ({ title: `${thousands(comparison[kind].length)} ${kind}`, ids: comparison[kind] }))
    .filter(({ ids }) => ids.length);
}

/** A comparison for a terminal, with the verdict last. With `all`, no case's name is left out. */
export function comparisonText(comparison: Comparison, { all = false }: { all?: boolean } = {}): string {
  const { a, b, up, down, cases, differs } = comparison;
  const limit = all ? Infinity : LISTED;
  const changed = comparison.changed.slice(0, limit);
  const hidden = up + down - changed.length;
  const left = leftOut(comparison).map(({ title, ids }) => `${title}: ${some(ids, limit)}`);
  const blocks = [
    [`A  ${a.folder}  ${a.model}`, `B  ${b.folder}  ${b.model}`],
    section("What differs", differs.length ? differs.flatMap(settingLines) : [NOTHING_DIFFERS]),
    section("Not compared", left),
    section("Cases that fell", changed.filter((one) => one.difference < 0).flatMap(caseLines)),
    section("Cases that rose", changed.filter((one) => one.difference > 0).flatMap(caseLines)),
    hidden ? [`${count(hidden, "more case")} changed; \`validia compare --all\` lists every one`] : [],
    cases ? figureLines(a, b) : [],
    [
      `${count(cases, "case")} compared: ${thousands(up)} up, ${thousands(down)} down, ${thousands(cases - up - down)} level`,
      `Difference: ${differenceText(comparison)}`,
      ...comparisonLines(comparison),
    ],
  ];
  return blocks
    .filter((lines) => lines.length)
    .map((lines) => lines.map(printable).join("\n"))
    .join("\n\n");
}

function settingLines({ what, a, b }: Setting): string[] {
  if (what !== "prompt") return [`${what}: ${nearChange(a, b)} -> ${nearChange(b, a)}`];
  const only = (mark: string, text: string | null, other: string | null): string[] => {
    const shared = new Set(other?.split(/\r?\n/));
    const lines = (text?.split(/\r?\n/) ?? []).filter((line) => line.trim() && !shared.has(line));
    const shown = lines.slice(0, 5).map((line) => `  ${mark} ${clip(line, 110)}`);
    return lines.length > 5 ? [...shown, `  ${mark} and ${count(lines.length - 5, "more line")}`] : shown;
  };
  const lines = [...only("-", a, b), ...only("+", b, a)];
  return lines.length ? ["prompt:", ...lines] : ["prompt: the same lines, in another order, number or spacing"];
}

/** A value, cut so that where it parts from the other one stays in view. */
function nearChange(value: string | null, other: string | null): string {
  if (value === null) return "(none)";
  let same = 0;
  while (same < value.length && value[same] === other?.[same]) same++;
  return clip(same > 40 ? `...${value.slice(same - 20)}` : value);
}

function caseLines({ case: id, title, input, a, b }: ChangedCase): string[] {
  const side = (letter: string, { reply, tool_calls, reason }: CaseSide): string[] => [
    `  ${letter}  ${glimpse(reply)}${tool_calls.length ? `, calling ${clip(tool_calls.join(", "), 100)}` : ""}`,
    ...(reason ? [`     ${clip(collapse(reason), 160)}`] : []),
  ];
  const head = `${id}  ${a.passed}/${a.graded} -> ${b.passed}/${b.graded}  ${glimpse(title ?? input)}`;
  return [head, ...side("A", a), ...side("B", b)];
}

function figureLines(a: ComparedRun, b: ComparedRun): string[] {
  const rate = (run: ComparedRun): string =>
    `${percent(run.rate!)} (${range(run.interval)}), ${thousands(run.passed)}/${thousands(run.graded)}`;
  function row(name: string, of: (run: ComparedRun) => number | null, show: (value: number) => string): string[] {
    const [before, after] = [of(a), of(b)];
    const change = before && after ? Math.round((after / before - 1) * 100) : undefined;
    const cells = [before, after].map((value) => (value === null ? "unknown" : show(value)));
    return [name, ...cells, change === undefined ? "" : `${change > 0 ? "+" : ""}${thousands(change)}%`];
  }
  return columns([
    ["", "A", "B", "change"],
    ["pass rate", rate(a), rate(b)],
    row("cost a trial", (run) => run.cost_per_trial, dollars),
    row("tokens a trial", (run) => run.tokens_per_trial || null, thousands),
    row("latency p50", (run) => run.latency_p50_ms || null, millis),
    row("latency p95", (run) => run.latency_p95_ms || null, millis),
  ]);
}

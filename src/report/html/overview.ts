import type { Comparison, Setting } from "../../analysis/compare-types.ts";
import { clip, count, percent, some, thousands } from "../../lib/text.ts";
import { comparisonLines, differenceText, leftOut, LISTED, NOTHING_DIFFERS, points } from "../compare-text.ts";
import { type Contents, type Shown, verdictWord } from "../contents.ts";
import { type Content, cut, type Markup, markup } from "../escape.ts";
import { verdictCell } from "../matrix.ts";
import { dollars, millis, range } from "../style.ts";
import { headline, verdictLines } from "../summary-text.ts";
import { differenceBar, rateBar } from "./charts.ts";

/** A run's sign on the page. Two runs are A and B, as in their comparison. */
export const signOf = (run: Shown, shown: Shown[]): string =>
  shown.length > 2 ? String(shown.indexOf(run) + 1) : "AB"[shown.indexOf(run)]!;

/** Its label, without the suite's name where that is the page's title. */
export const nameOf = ({ label, info }: Shown, shown: Shown[]): string =>
  shown.every((run) => run.info.name === info.name) ? label.slice(`${info.name} on `.length) : label;

const badge = (word: string): Markup =>
  markup`<span class="badge ${word.toLowerCase().replace(" ", "-")}">${word}</span>`;

const barOf = ({ summary, gated }: Shown): number | undefined =>
  summary.gates.find((gate) => gated && gate.kind === "rate")?.bar;

export function titleOf({ shown }: Contents): string {
  const names = [...new Set(shown.map((run) => run.info.name))];
  return names.length > 2 ? count(names.length, "suite") : names.join(" and ") || "No result";
}

/** Why the verdict is what it is. */
function reasons(contents: Contents): string[] {
  const { runs, shown, comparisons, problems, find, verdict } = contents;
  const about = (run: Shown, line: string): string => (shown.length > 1 ? `${signOf(run, shown)} · ${line}` : line);
  const lines = [
    ...problems,
    ...runs
      .filter((run) => verdict === "pass" || run.summary.verdict !== "pass")
      .flatMap((run) => verdictLines(run.summary).map((line) => about(run, line))),
    ...comparisons.flatMap(({ b, reasons }) => reasons.map((line) => (shown.length > 2 ? about(find(b), line) : line))),
  ];
  if (verdictWord(contents) !== "MEASURED") return lines;
  return [
    runs.some((run) => run.info.shard)
      ? "Bars apply once the shards are merged."
      : "No bar is set, so wrong answers fail nothing.",
  ];
}

function oneRun(run: Shown): Markup {
  const { rate, interval, trial_interval, passed, graded, settled } = run.summary;
  if (rate === null || settled)
    return markup`<section class="card"><p class="lead">${headline(run.summary)}</p></section>`;
  return markup`<section class="card hero"><div><h2>Pass rate</h2><p class="figure">${percent(rate)}</p>
<p class="muted">${thousands(passed)} of ${count(graded, "graded trial")}</p></div>
<div>${rateBar(rate, interval, barOf(run), true)}<p class="muted">95% interval <b>${range(interval)}</b>${trial_interval && `; for these cases alone, ${range(trial_interval)}`}</p></div></section>`;
}

function manyRuns({ shown, matrices, find }: Contents): Markup {
  const against = new Map<Shown, string>();
  for (const matrix of shown.length > 2 ? matrices : []) {
    const first = signOf(find(matrix.runs[0]!), shown);
    matrix.against.forEach((one, at) =>
      against.set(find(matrix.runs[at + 1]!), `against ${first}: ${verdictCell(one)}`),
    );
  }
  const rows = shown.map((run) => {
    const { rate, interval, settled, cost, latency_p50_ms } = run.summary;
    const drawn = rate !== null && !settled;
    return markup`<li><span class="name"><span class="sign">${signOf(run, shown)}</span><span>${nameOf(run, shown)}${against.has(run) && markup`<small>${against.get(run)}</small>`}</span></span>
<span class="bar">${drawn ? rateBar(rate, interval, barOf(run)) : headline(run.summary)}</span>
<span class="number">${drawn && markup`<b>${percent(rate)}</b><small>${range(interval)}</small>`}</span>
<span class="number">${latency_p50_ms ? millis(latency_p50_ms) : "–"}<small>cost ${dollars(cost)}</small></span>
<span class="number">${run.word && run.word !== "MEASURED" && badge(run.word)}</span></li>`;
  });
  const corrected = matrices.some((matrix) => matrix.against.length > 1);
  return markup`<section class="card"><h2>Pass rate <span>with its 95% interval${corrected && "; differences are in points, corrected for the number of comparisons"}</span></h2><ul class="runs">${rows}</ul></section>`;
}

function settingRow({ what, a, b }: Setting): Markup {
  // Lines that the other side lacks are marked, which is all the diff that a prompt needs.
  const side = (text: string | null, other: string | null, tag: string): Content => {
    const shared = new Set(other?.split(/\r?\n/));
    const lines = cut(text ?? "(none)", 20_000).split(/\r?\n/);
    return lines.map((line) => [shared.has(line) ? line : markup`<${tag}>${line}</${tag}>`, "\n"]);
  };
  return markup`<dt>${what}</dt><dd class="pair"><pre>${side(a, b, "del")}</pre><pre>${side(b, a, "ins")}</pre></dd>`;
}

function comparisonCard(comparison: Comparison, { find, shown }: Contents): Markup {
  const { a, b, verdict, outcome, difference, cases, up, down, differs } = comparison;
  const left = leftOut(comparison).map(
    ({ title, ids }) => markup`<p class="muted">Not compared, ${title}: ${some(ids, LISTED)}</p>`,
  );
  const names =
    shown.length > 2 && markup` <span>B is ${nameOf(find(b), shown)}; A is ${nameOf(find(a), shown)}</span>`;
  // The reasons for a failure are at the top of the page, and only where the comparison gates.
  const notes =
    outcome === "error" ? comparisonLines(comparison) : comparisonLines({ ...comparison, outcome: "pass" }).slice(1);
  return markup`<section class="card hero"><div><h2>B against A${names}</h2>
<p class="figure ${verdict}">${difference === null ? "–" : points(difference)}<small> points</small></p>
<p class="muted"><b class="${verdict}">${outcome === "error" ? "no verdict" : verdict}</b> · ${thousands(up)} up, ${thousands(down)} down of ${count(cases, "case")}</p></div>
<div>${differenceBar(comparison)}<p class="muted">${differenceText(comparison)}. ${notes.join(" ")}</p>${left}</div>
${differs.length === 0 && markup`<p class="muted">What differs: ${NOTHING_DIFFERS}</p>`}${differs.length > 0 && markup`<details><summary>What differs: ${clip(differs.map(({ what }) => what).join(", "), 120)}</summary><dl>${differs.map(settingRow)}</dl></details>`}</section>`;
}

/** The top of the page: the verdict, and the figures behind it. */
export function overview(contents: Contents): Markup {
  const { shown, comparisons, matrices } = contents;
  const [only] = shown.length === 1 ? shown : [];
  const sideBySide = shown.length === 2 && !comparisons.length ? matrices.flatMap((matrix) => matrix.against) : [];
  const cards = [...comparisons, ...sideBySide].map((one) =>
    "refusal" in one ? markup`<p class="muted">Not compared: ${one.refusal}</p>` : comparisonCard(one, contents),
  );
  const last = shown.at(-1);
  const facts = last && [
    only
      ? `${only.info.model} · ${count(only.info.cases, "case")} × ${count(only.info.reps, "rep")}`
      : count(shown.length, "run"),
    `${new Date(last.info.started_ms).toISOString().slice(0, 16).replace("T", " ")} UTC`,
  ];
  return markup`<header><div><h1>${titleOf(contents)} ${badge(verdictWord(contents))}</h1><p class="muted">${facts?.join(" · ")}</p></div>
<div class="brand"><span>validia</span><button id="theme" aria-label="Switch between light and dark">◐</button></div></header>
<ul class="reasons ${contents.verdict}">${reasons(contents).map((line) => markup`<li>${line}</li>`)}</ul>
${only ? oneRun(only) : last && manyRuns(contents)}${cards}`;
}

import type { CaseSide, Comparison } from "../analysis/compare-types.ts";
import { clip, collapse, count, printable, thousands } from "../lib/text.ts";
import { indexTrials, type TrialIndex } from "../store/trials.ts";
import type { Outcome, Summary } from "../store/types.ts";
import { comparisonLine, differenceText, leftOut, LISTED, NOTHING_DIFFERS } from "./compare-text.ts";
import { type Contents, type Reporter, type Shown, verdictWord, type Write } from "./contents.ts";
import { legible } from "./escape.ts";
import { type Matrix, matrixCaption, matrixCells } from "./matrix.ts";
import { dollars, millis } from "./style.ts";
import { confusionCells, headline, verdictLines } from "./summary-text.ts";

const MARK = "<!-- validia report -->";
/** A pull-request comment holds 65,536 characters. */
const LONGEST_REPORT = 60_000;
const MOST_ROWS = 50;
const SIGNS: Record<string, string> = { PASS: "✅", FAIL: "❌", "NO VERDICT": "⚠️", MEASURED: "📊" };

/** Users' text as a code span: the one place where GitHub makes no link, mention, emoji or formula of it. */
function code(text: string, limit = 120): string {
  const shown = legible(printable(clip(collapse(text), limit)));
  const fence = "`".repeat(Math.max(0, ...(shown.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return shown && (fence.length > 1 ? `${fence} ${shown} ${fence}` : fence + shown + fence);
}

function table(head: string[], rows: string[][], total = rows.length): string {
  // Renderers disagree on a bar that follows a backslash, so that one is spelt out.
  const cell = (text: string): string => text.replaceAll("\\|", "\\\\x7c").replaceAll("|", "\\|");
  const lines = [head, head.map(() => "---"), ...rows.slice(0, MOST_ROWS)];
  const hidden = total - (lines.length - 2);
  const text = lines.map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n");
  return hidden > 0 ? `${text}\n\nand ${thousands(hidden)} more` : text;
}

const folded = (title: string, body: string, open = false): string =>
  `<details${open ? " open" : ""}><summary>${title}</summary>\n\n${body}\n\n</details>`;

const bullets = (items: unknown[]): string => items.flatMap((item) => (item ? `- ${item}` : [])).join("\n");

const signed = (word: string): string => `${SIGNS[word]} ${word}`;

function runsTable(runs: Shown[]): string {
  const rows = runs.map((run) => [
    code(run.label),
    headline(run.summary),
    dollars(run.summary.cost),
    run.summary.latency_p50_ms ? millis(run.summary.latency_p50_ms) : "-",
    run.word ? signed(run.word) : "compared",
  ]);
  return table(["Run", "Result", "Cost", "Latency p50", "Gate"], rows);
}

function comparisonBlocks(comparison: Comparison, { find }: Contents): string[] {
  const { a, b, cases, up, down, differs, changed } = comparison;
  const left = leftOut(comparison).map(({ title }) => title);
  const facts = [
    `Difference: ${differenceText(comparison)}`,
    `${count(cases, "case")} compared: ${thousands(up)} up, ${thousands(down)} down`,
    left.length > 0 && `Not compared: ${left.join(", ")}`,
    `What differs: ${code(differs.map(({ what }) => what).join(", "), 400) || NOTHING_DIFFERS}`,
  ];
  const cell = (side: CaseSide): string =>
    `${side.passed}/${side.graded} ${code(side.reply || side.tool_calls.join(", "))}`;
  const rows = changed.slice(0, LISTED).map((one) => [code(one.title ?? one.case), cell(one.a), cell(one.b)]);
  return [
    `### ${code(find(b).label)} (B) against ${code(find(a).label)} (A)`,
    `**${comparisonLine(comparison)}**`,
    bullets(facts),
    rows.length ? folded("Cases that changed", table(["Case", "A", "B"], rows, up + down), down > 0) : "",
  ];
}

function matrixBlocks(matrix: Matrix): string[] {
  const [head, ...rows] = matrixCells(matrix);
  const safe = rows.map((row) => row.map((text, at) => (at < head!.indexOf("rate") ? code(text) : text)));
  return [`### ${code(matrix.runs[0]!.info.name)}: ${matrixCaption(matrix)}`, table(head!, safe)];
}

function confusionTable(confusion: NonNullable<Summary["confusion"]>): string {
  const { answers, rows } = confusionCells(confusion);
  const safe = rows.map(([label, ...figures]) => [code(label!), ...figures]);
  return table(["Expected", ...answers.map((label) => code(label)), "Recall", "Precision"], safe);
}

/** The cases that have a trial with this outcome, each with the first such trial. */
function casesBlock(run: Shown, index: TrialIndex, outcome: Outcome): string {
  const places = [...run.cases.keys()].filter((place) => index.of(place, outcome).length);
  const rows = places.slice(0, LISTED).map((place) => {
    const { id, title } = run.cases[place]!;
    const { reason, reply, tool_calls } = index.read(index.of(place, outcome)[0]!);
    const passes = `${index.of(place, "pass").length}/${index.of(place).length}`;
    return [code(title ?? id), passes, code(reason, 200), code(reply || tool_calls.join(", "))];
  });
  const title = `${count(places.length, "case")} ${outcome}ed`;
  return rows.length ? folded(title, table(["Case", "Passed", "Why", "Reply"], rows, places.length), run.blamed) : "";
}

async function runBlocks(run: Shown, titled: boolean): Promise<string[]> {
  const { summary, info } = run;
  const gates = summary.gates.map((gate) => ({ ...gate, name: gate.name && code(gate.name) }));
  const notes = [
    ...verdictLines({ ...summary, gates, stopped: summary.stopped && code(summary.stopped, 400) }),
    info.shard && `Shard ${info.shard.index} of ${info.shard.count}: bars apply once the shards are merged`,
    info.self_judged && "Judged by the model under test",
    summary.replayed && `Replayed from the cache: ${count(summary.replayed, "trial")}`,
    summary.flaky?.length && `Flaky: ${count(summary.flaky.length, "case")}`,
  ];
  const blocks = [bullets(notes)];
  const index = summary.passed < summary.trials && (await indexTrials(run));
  if (index) blocks.push(casesBlock(run, index, "error"), casesBlock(run, index, "fail"));
  const groups = Object.entries(summary.groups).map(([name, one]) => [code(name), `${one.passed}/${one.graded}`]);
  if (groups.length > 1) blocks.push(folded("By group", table(["Group", "Passed"], groups)));
  if (summary.confusion && summary.graded) blocks.push(folded("By label", confusionTable(summary.confusion)));
  return titled && blocks.some(Boolean) ? [`### ${code(run.label)}`, ...blocks] : blocks;
}

/** A summary for a job's page or a pull request. What did not pass comes first, so that it is never what is cut. */
async function render(contents: Contents, write: Write): Promise<void> {
  const { shown, comparisons, matrices, problems } = contents;
  const runs = shown.toSorted((a, b) => Number(b.blamed) - Number(a.blamed));
  const sections: (() => string[] | Promise<string[]>)[] = [
    () => [MARK, `## ${signed(verdictWord(contents))}`],
    () => problems.slice(0, MOST_ROWS).map((problem) => `- ${code(problem, 500)}`),
    () => (runs.length ? [runsTable(runs.length > MOST_ROWS ? runs : shown)] : []),
    ...comparisons
      .toSorted((a, b) => Number(a.outcome === "pass") - Number(b.outcome === "pass"))
      .map((comparison) => () => comparisonBlocks(comparison, contents)),
    ...matrices.map((matrix) => () => matrixBlocks(matrix)),
    ...runs.filter((run) => run.gated).map((run) => () => runBlocks(run, shown.length > 1)),
  ];
  let room = LONGEST_REPORT;
  for (const section of sections) {
    const text = (await section()).map((block) => block && `${block}\n\n`).join("");
    if ((room -= text.length) < 0) return write("The rest is left out for length; the HTML report has it all.\n");
    write(text);
  }
}

export default {
  mark: new RegExp(`^${MARK}\\s+## \\S+ (${Object.keys(SIGNS).join("|")})\\r?\\n`),
  render,
} satisfies Reporter;

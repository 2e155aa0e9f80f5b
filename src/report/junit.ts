import type { Comparison } from "../analysis/compare-types.ts";
import { worst } from "../analysis/worst.ts";
import { inputText } from "../core/messages.ts";
import { sum } from "../lib/collections.ts";
import { clip, collapse } from "../lib/text.ts";
import { indexTrials, type TrialIndex } from "../store/trials.ts";
import type { Outcome } from "../store/types.ts";
import { comparisonMessage, comparisonText } from "./compare-text.ts";
import { type Contents, labelsOf, type Reporter, type Shown, type Write } from "./contents.ts";
import { cut, markup } from "./escape.ts";
import { renderMatrix } from "./matrix.ts";
import { gateText, headline, verdictLines } from "./summary-text.ts";

// A reader of this file must come to the exit code's verdict: no failure and no error for 0, a failure for 1, and an
// error for 3. So a wrong answer that failed no gate is skipped: never green, and never the cause of a red build.

type Status = "failure" | "error" | "skipped" | undefined;

interface Test {
  name: string;
  status: Status;
  ms?: number;
  type?: string;
  message?: string;
  body?: string;
  /** The same three, read only when the test is written, so that no reply is held. */
  read?(): Pick<Test, "type" | "message" | "body">;
}

interface TestSuite {
  name: string;
  tests: Test[];
  run?: Shown;
  notes?: string;
}

const STATUS: Record<Outcome, Status> = { pass: undefined, fail: "failure", error: "error" };
const LONGEST_TEXT = 2000;
const TRIALS_SHOWN = 3;

function caseTest(run: Shown, index: TrialIndex, place: number): Test {
  const [item, entries] = [run.cases[place]!, index.of(place)];
  const {
    info: { reps },
    summary,
  } = run;
  const test = { name: item.id, ms: sum(entries, (entry) => entry.ms) };
  const outcome = worst(entries.map((entry) => entry.outcome));
  if (outcome === "pass") {
    if (entries.length === reps) return { ...test, status: undefined };
    const cause = summary.settled ? "the verdict was settled" : "the run is incomplete";
    return { ...test, status: "skipped", message: `${entries.length} of ${reps} trials made: ${cause}` };
  }
  const excuse =
    outcome === "fail" && !run.blamed && `wrong, but ${summary.gates.length ? "every bar held" : "the run has no bar"}`;
  const passes = reps > 1 && `${index.of(place, "pass").length} of ${reps} passed`;
  const examples = index.of(place, outcome).slice(0, TRIALS_SHOWN);
  const read: Test["read"] = () => {
    const trials = examples.map(index.read);
    const fields = [
      ["case", item.title],
      ["input", inputText(item.input)],
      ...trials.flatMap((trial) => [
        [`rep ${trial.rep}`, trial.reason],
        ["  reply", trial.reply],
        ["  calls", trial.tool_calls.join(", ")],
      ]),
    ];
    const { reason, error, flaw } = trials[0]!;
    return {
      type: error ?? flaw ?? "wrong_answer",
      message: [excuse, passes, reason].filter(Boolean).join(": "),
      body: fields.flatMap(([name, text]) => (text ? `${name}: ${cut(text, LONGEST_TEXT)}` : [])).join("\n"),
    };
  };
  return { ...test, status: excuse ? "skipped" : STATUS[outcome], read };
}

function barTests({ summary }: Shown): Test[] {
  const why = verdictLines(summary).join("; ");
  const bars = summary.gates.map((gate): Test => ({
    name: `bar: ${gate.kind}${gate.name === undefined ? "" : ` ${gate.name}`}`,
    status: summary.verdict === "error" ? "skipped" : gate.held ? undefined : "failure",
    type: "bar",
    message: summary.verdict === "error" || summary.settled ? why : gateText(gate),
  }));
  return summary.complete ? bars : [{ name: "complete", status: "error", type: "incomplete", message: why }, ...bars];
}

const comparisonTest = (comparison: Comparison): Test => ({
  name: "baseline",
  status: STATUS[comparison.outcome],
  type: "comparison",
  message: comparisonMessage(comparison),
  body: comparisonText(comparison),
});

function totals(tests: Test[]): string {
  const of = (status: Status): number => tests.filter((test) => test.status === status).length;
  return `tests="${tests.length}" failures="${of("failure")}" errors="${of("error")}" skipped="${of("skipped")}"`;
}

function testXml(test: Test, classname: string): string {
  const { name, status, ms = 0 } = test;
  const { type, message = "", body } = test.read?.() ?? test;
  const open = markup`    <testcase classname="${classname}" name="${name}" time="${(ms / 1000).toFixed(3)}"`.text;
  if (!status) return `${open}/>\n`;
  const kind = status !== "skipped" && markup` type="${type}"`;
  const result = markup`<${status} message="${clip(collapse(message), 500)}"${kind}>${body}</${status}>`;
  return `${open}>\n      ${result.text}\n    </testcase>\n`;
}

async function render({ runs, shown, comparisons, matrices, problems, find }: Contents, write: Write): Promise<void> {
  const suites: TestSuite[] = [];
  // Named without regard to baselines, so that a test keeps its name with and without one.
  const names = labelsOf(runs);
  for (const run of shown) {
    const name = names[runs.indexOf(run)] ?? `${run.info.name} on ${run.info.model}`;
    const matrix = matrices.find((one) => one.runs[0]!.folder === run.folder);
    const notes = `${headline(run.summary)}${matrix ? `\n${renderMatrix(matrix)}` : ""}`;
    if (run.gated) {
      const index = await indexTrials(run);
      suites.push({ name, run, notes, tests: run.cases.map((_, place) => caseTest(run, index, place)) });
    }
    const against = comparisons.filter(({ b }) => find(b) === run).map(comparisonTest);
    const gates = run.gated ? [...barTests(run), ...against] : against;
    if (gates.length) suites.push({ name: `${name}: gates`, tests: gates });
  }
  if (problems.length) {
    const about = { type: "command", message: problems[0], body: problems.join("\n") };
    suites.push({ name: "validia", tests: [{ name: "command", status: "error", ...about }] });
  }

  write(`<?xml version="1.0" encoding="UTF-8"?>\n`);
  write(`<testsuites name="validia" ${totals(suites.flatMap((suite) => suite.tests))}>\n`);
  for (const { name, tests, run, notes } of suites) {
    const started = run && markup` timestamp="${new Date(run.info.started_ms).toISOString().slice(0, 19)}"`;
    write(`${markup`  <testsuite name="${name}"${started}`.text} ${totals(tests)}>\n`);
    for (const test of tests) write(testXml(test, name));
    write(markup`${notes && markup`    <system-out>${notes}</system-out>\n`}  </testsuite>\n`.text);
  }
  write("</testsuites>\n");
}

const mark = /^<\?xml [^>]*>\r?\n<testsuites name="validia" tests="\d+" failures="\d+" errors="\d+" skipped="\d+">/;

export default { mark, render } satisfies Reporter;

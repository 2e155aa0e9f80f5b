import { clip, collapse } from "../base/text.ts";
import type { Outcome, Trial } from "../run/types.ts";
import { inputText } from "../suite/messages.ts";
import { comparisonText, differenceText } from "./compare-text.ts";
import {
  comparisonLine,
  type Contents,
  indexTrials,
  labelsOf,
  type Reporter,
  type Write,
  type Shown,
} from "./contents.ts";
import { cut, markup } from "./escape.ts";
import { renderMatrix } from "./matrix.ts";
import { gateText, headline, verdictLines } from "./terminal.ts";

// A reader of this file must come to the exit code's verdict: no failure and no error for 0, a failure for 1, and an
// error for 3. So a wrong answer that failed no gate is skipped: never green, and never the cause of a red build.

type Status = "failure" | "error" | "skipped" | undefined;

interface Test {
  name: string;
  status: Status;
  /** Read only when the test is written, so that no reply is held. */
  about(): { message: string; type?: string; body?: string; ms?: number };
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

async function caseTests(run: Shown): Promise<Test[]> {
  const trials = await indexTrials(run);
  const { reps } = run.info;
  const excuse = run.summary.gates.length ? "wrong, but every bar held" : "wrong, but the run has no bar";
  return run.cases.map((item, place): Test => {
    const outcomes = trials.outcomes(place);
    const worst = (["error", "fail"] as const).find((outcome) => outcomes.includes(outcome));
    const excused = worst === "fail" && !run.blamed;
    function about(): ReturnType<Test["about"]> {
      const examples: Trial[] = [];
      let ms = 0;
      for (const trial of trials.of(place)) {
        ms += trial.latency_ms;
        if (trial.outcome === worst && examples.length < TRIALS_SHOWN) examples.push(trial);
      }
      const [first] = examples;
      const cause = run.summary.settled ? "the verdict was settled" : "the run is incomplete";
      if (!first) return { ms, message: `${outcomes.length} of ${reps} trials made: ${cause}` };
      const passes = reps > 1 && `${outcomes.filter((outcome) => outcome === "pass").length} of ${reps} passed`;
      const fields = [
        ["case", item.title],
        ["input", inputText(item.input)],
        ...examples.flatMap((trial) => [
          [`rep ${trial.rep}`, trial.reason],
          ["  reply", trial.reply],
          ["  calls", trial.tool_calls.join(", ")],
        ]),
      ];
      return {
        ms,
        message: [excused && excuse, passes, first.reason].filter(Boolean).join(": "),
        type: first.error ?? first.flaw ?? "wrong_answer",
        body: fields.flatMap(([name, text]) => (text ? `${name}: ${cut(text, LONGEST_TEXT)}` : [])).join("\n"),
      };
    }
    const status = excused || (!worst && outcomes.length < reps) ? "skipped" : worst && STATUS[worst];
    return { name: item.id, status, about };
  });
}

function gateTests(run: Shown, { comparisons, find }: Contents): Test[] {
  const { summary } = run;
  const why = (): string => verdictLines(summary).join("; ");
  const bars = summary.gates.map((gate): Test => ({
    name: `bar: ${gate.kind}${gate.name === undefined ? "" : ` ${gate.name}`}`,
    status: summary.verdict === "error" ? "skipped" : gate.held ? undefined : "failure",
    about: () => ({ type: "bar", message: summary.verdict === "error" || summary.settled ? why() : gateText(gate) }),
  }));
  const unfinished: Test = { name: "complete", status: "error", about: () => ({ type: "incomplete", message: why() }) };
  const against = comparisons
    .filter(({ b }) => find(b) === run)
    .map((comparison): Test => ({
      name: "baseline",
      status: STATUS[comparison.outcome],
      about: () => ({
        type: "comparison",
        message: `${comparisonLine(comparison)} Difference: ${differenceText(comparison)}`,
        body: comparisonText(comparison),
      }),
    }));
  return [...(run.gated ? [...(summary.complete ? [] : [unfinished]), ...bars] : []), ...against];
}

function totals(tests: Test[]): string {
  const of = (status: Status): number => tests.filter((test) => test.status === status).length;
  return `tests="${tests.length}" failures="${of("failure")}" errors="${of("error")}" skipped="${of("skipped")}"`;
}

function testXml({ name, status, about }: Test, classname: string): string {
  const { message, type, body, ms = 0 } = about();
  const open = markup`    <testcase classname="${classname}" name="${name}" time="${(ms / 1000).toFixed(3)}"`.text;
  if (!status) return `${open}/>\n`;
  const kind = status !== "skipped" && markup` type="${type}"`;
  const result = markup`<${status} message="${clip(collapse(message), 500)}"${kind}>${body}</${status}>`;
  return `${open}>\n      ${result.text}\n    </testcase>\n`;
}

async function render(contents: Contents, write: Write): Promise<void> {
  const { runs, shown, matrices, problems } = contents;
  const suites: TestSuite[] = [];
  // Named without regard to baselines, so that a test keeps its name with and without one.
  const names = labelsOf(runs);
  for (const run of shown) {
    const name = names[runs.indexOf(run)] ?? `${run.info.name} on ${run.info.model}`;
    const matrix = matrices.find((one) => one.runs[0]!.folder === run.folder);
    const notes = `${headline(run.summary)}${matrix ? `\n${renderMatrix(matrix)}` : ""}`;
    if (run.gated) suites.push({ name, run, notes, tests: await caseTests(run) });
    const gates = gateTests(run, contents);
    if (gates.length) suites.push({ name: `${name}: gates`, tests: gates });
  }
  if (problems.length) {
    const about: Test["about"] = () => ({ type: "command", message: problems[0]!, body: problems.join("\n") });
    suites.push({ name: "validia", tests: [{ name: "command", status: "error", about }] });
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

export default { mark: '<testsuites name="validia"', replaces: /\.xml$/i, render } satisfies Reporter;

import { displayPath } from "../lib/files.ts";
import { clip, count } from "../lib/text.ts";
import { workflowCommand, type WorkflowLevel } from "../lib/workflow.ts";
import { comparisonMessage } from "./compare-text.ts";
import type { Contents, Write } from "./contents.ts";
import { verdictLines } from "./summary-text.ts";

/** GitHub shows this many annotations of each level for a step, and drops the rest. */
const MOST_SHOWN = 10;

/** Gates first, then cases. A wrong answer is an error only in a run that did not pass. */
export default function annotations({ runs, comparisons, problems, find }: Contents, write: Write): void {
  const seen = { error: 0, warning: 0, notice: 0 };
  function add(level: WorkflowLevel, about: { file?: string; line?: string; title: string }, message: string): void {
    if (++seen[level] > MOST_SHOWN) return;
    // GitHub reads a path from the top of the checkout, wherever the step runs.
    const file = about.file && displayPath(about.file, process.env.GITHUB_WORKSPACE);
    write(`${workflowCommand(level, { ...about, file }, clip(message, 1000))}\n`);
  }
  for (const problem of problems) {
    const [, file, line, message = problem] = /^([^:]+):(\d+): (.*)/s.exec(problem) ?? [];
    add("error", { file, line, title: "validia" }, message);
  }
  for (const comparison of comparisons) {
    const { info, label } = find(comparison.b);
    add(
      comparison.outcome === "pass" ? "notice" : "error",
      { file: info.suite, title: label },
      comparisonMessage(comparison),
    );
  }
  for (const { info, label, summary } of runs) {
    if (summary.verdict !== "pass") add("error", { file: info.suite, title: label }, verdictLines(summary).join("; "));
  }
  for (const { info, label, summary, blamed } of runs) {
    for (const { case: id, title = id, passed, graded, errors, reason } of summary.cases) {
      if (passed === graded && !errors) continue;
      const tally = errors ? `${count(errors, "trial")} errored` : `${passed} of ${graded} passed`;
      add(blamed ? "error" : "warning", { file: info.suite, title: `${title} (${label})` }, `${tally}: ${reason}`);
    }
  }
  const hidden = Math.max(0, seen.error - MOST_SHOWN) + Math.max(0, seen.warning - MOST_SHOWN);
  if (hidden) add("notice", { title: "validia" }, `${count(hidden, "more annotation")} left out; see the report`);
}

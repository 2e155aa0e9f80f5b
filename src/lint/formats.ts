// A lint report for people, for code scanning and for GitHub Actions.
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { collapse, count, printable, quote, shellWord, some } from "../lib/text.ts";
import { version } from "../lib/version.ts";
import { workflowCommand } from "../lib/workflow.ts";
import type { FileFinding, LintReport } from "./report.ts";
import type { Guidance } from "./rule.ts";

const SEVERITIES = ["error", "warn", "info"] as const;

/** `path:line:column  severity  rule  'excerpt'  fix`. */
export function findingLine({ path, line, column, severity, rule, excerpt, fix }: FileFinding): string {
  return printable(`${path}:${line}:${column}  ${severity.padEnd(5)}  ${rule}  ${quote(excerpt)}  ${collapse(fix)}`);
}

export function guidanceText({ category, target, summary, instructions, sources }: Guidance): string {
  const head = `${category} guidance (${target}): ${collapse(summary)}`;
  const advice = instructions.map((one) => `  - ${collapse(one)}`);
  return [head, ...advice, ...sources.map((source) => `  source: ${source}`)].map(printable).join("\n");
}

/** What follows the findings: guidance, what to do next, and the totals. */
export function reportNotes({ findings, totals, unchecked, not_read, guidance }: LintReport): string[] {
  const notes = guidance.map((note) => guidanceText({ ...note, sources: [] }));
  const worst = SEVERITIES.map((severity) => findings.find((finding) => finding.severity === severity)).find(Boolean);
  const model = worst?.model ? ` -m ${shellWord(worst.model)}` : "";
  if (unchecked.length) notes.push(`no rule is on for ${some(unchecked, 5)}`);
  if (not_read.length)
    notes.push(
      `not read: ${some(not_read, 20)}; in a folder, lint reads only TOML suites, prompt files and tools.json`,
    );
  if (worst) notes.push(`more on a rule: validia rules explain ${worst.rule}${model}`);
  for (const total of totals) {
    const all = total.error + total.warn + total.info;
    const parts = SEVERITIES.filter((severity) => total[severity]).map((severity) => `${total[severity]} ${severity}`);
    const found = all ? `${count(all, "finding")} (${parts.join(", ")})` : "no findings";
    notes.push(`rules ${total.label}: ${found}${total.silenced ? `, ${total.silenced} silenced` : ""}`);
  }
  return notes;
}

function message({ path, file, excerpt, fix }: FileFinding): string {
  return [path.slice(file.length + 1), excerpt && quote(excerpt), collapse(fix)].filter(Boolean).join(": ");
}

/** A workflow command, which GitHub shows as an annotation. */
export function githubLine(finding: FileFinding): string {
  const { file, line, end_line, column, end_column, rule, severity } = finding;
  // Columns are allowed only within one line, and the last is inclusive.
  const columns = line === end_line ? { col: column, endColumn: Math.max(column, end_column - 1) } : {};
  const level = ({ error: "error", warn: "warning", info: "notice" } as const)[severity];
  return workflowCommand(level, { file, line, endLine: end_line, ...columns, title: rule }, message(finding));
}

/** A SARIF 2.1.0 log. */
export function toSarif({ findings, rules }: LintReport): object {
  const indexes = new Map(rules.map(({ id }, at) => [id, at]));
  const driver = {
    name: "validia",
    version,
    rules: rules.map(({ id, title, fix }) => ({ id, shortDescription: { text: title || id }, help: { text: fix } })),
  };
  const results = findings.map((finding) => {
    const { rule, severity, file, line, column, end_line, end_column } = finding;
    const uri = isAbsolute(file) ? pathToFileURL(file).href : file.split("/").map(encodeURIComponent).join("/");
    const region = { startLine: line, startColumn: column, endLine: end_line, endColumn: end_column };
    return {
      ruleId: rule,
      ruleIndex: indexes.get(rule),
      level: { error: "error", warn: "warning", info: "note" }[severity],
      // In a message, [a](b) would make a link and braces a placeholder.
      message: { text: message(finding).replaceAll("](", "] (").replace(/[{}]/g, "$&$&") },
      locations: [{ physicalLocation: { artifactLocation: { uri }, region } }],
    };
  });
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [{ tool: { driver }, columnKind: "unicodeCodePoints", results }],
  };
}

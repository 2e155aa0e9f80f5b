import { decodeText, MAX_FILE_BYTES } from "../base/files.ts";
import { SpecError } from "../base/problems.ts";
import { collapse, count, printable, shellWord, some } from "../base/text.ts";
import type { LintReport } from "../lint/files.ts";
import { findingLine, githubLine, toSarif } from "../lint/formats.ts";
import type { Guidance } from "../lint/rule.ts";
import { log, print, printJson } from "./output.ts";

const SEVERITIES = ["error", "warn", "info"] as const;

export function chooseFormat(format: string | undefined, json: boolean): string {
  if (json && format && format !== "json") throw new SpecError(`--json and --format ${format} disagree; keep one`);
  return format ?? (json ? "json" : "text");
}

export async function readInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    if ((size += chunk.length) > MAX_FILE_BYTES) throw new SpecError("standard input: larger than the limit of 256 MB");
    chunks.push(chunk);
  }
  const text = decodeText(Buffer.concat(chunks), "standard input");
  // A command that failed earlier in the pipe must not look like a clean prompt.
  if (!text) throw new SpecError("standard input is empty; pipe a prompt in, or name a file");
  return text;
}

export function guidanceText({ category, target, summary, instructions, sources }: Guidance): string {
  const lines = [
    `${category} guidance (${target}): ${collapse(summary)}`,
    ...instructions.map((one) => `  - ${collapse(one)}`),
  ];
  return [...lines, ...sources.map((source) => `  source: ${source}`)].map(printable).join("\n");
}

export function printReport(report: LintReport, format: string, guidance: boolean): void {
  const { findings, totals, fixed } = report;
  if (format === "json") printJson(guidance ? report : { ...report, guidance: [] });
  else if (format === "sarif") printJson(toSarif(report));
  else if (findings.length) print(findings.map(format === "github" ? githubLine : findingLine).join("\n"));

  const notes =
    guidance && format === "text" ? report.guidance.map((note) => guidanceText({ ...note, sources: [] })) : [];
  const worst = SEVERITIES.map((severity) => findings.find((finding) => finding.severity === severity)).find(Boolean);
  const fixable = findings.filter((finding) => finding.fixable).length;
  if (report.unchecked.length) notes.push(`no rule is on for ${some(report.unchecked, 5)}`);
  if (fixed) notes.push(`fixed ${count(fixed, "finding")}`);
  if (fixable) notes.push(`--fix can cure ${count(fixable, "finding")}`);
  if (worst)
    notes.push(
      `more on a rule: validia rules explain ${worst.rule}${worst.model ? ` -m ${shellWord(worst.model)}` : ""}`,
    );
  for (const total of totals) {
    const parts = SEVERITIES.filter((severity) => total[severity]).map((severity) => `${total[severity]} ${severity}`);
    const found = parts.length
      ? `${count(total.error + total.warn + total.info, "finding")} (${parts.join(", ")})`
      : "no findings";
    notes.push(`rules ${total.label}: ${found}${total.silenced ? `, ${total.silenced} silenced` : ""}`);
  }
  log.log(notes.join("\n"));
}

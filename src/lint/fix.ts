// --fix may change emphasis, never meaning. A finding that could be a name or a value is left for a person to judge.
import { writeFileSync } from "node:fs";
import { groupBy } from "../lib/collections.ts";
import { decodeText, displayPath, readBytes, writing } from "../lib/files.ts";
import type { Batch } from "./batch.ts";
import type { Edit, Finding } from "./rule.ts";

const LEVELS = /\b(?:LOW|MEDIUM|HIGH|MINOR|MAJOR|NORMAL|TRIVIAL|BLOCKER|SOMETIMES|RARELY|OFTEN)\b/;
/** What comes before a place inside a placeholder, a template tag, an XML tag or a URL. */
const INSIDE_SYNTAX = /\{[{%][^{}\n]*$|[{<]\/?\w*$|:\/\/\S*$/;

function changesMeaning({ start, end }: Edit, text: string, hasLevels: boolean): boolean {
  const [found, after] = [text.slice(start, end), text.slice(end, end + 12)];
  if (INSIDE_SYNTAX.test(text.slice(Math.max(0, start - 200), start))) return true;
  if (found.endsWith("!")) return /^[\w(]/.test(after);
  // As in `ALWAYS=1`, or a placeholder such as `__IMPORTANT__`.
  if (/^(?:\s?=|_)/.test(after)) return true;
  // Beside LOW or SOMETIMES, these words are points on a scale.
  if (hasLevels && (/^(?:CRITICAL|IMPORTANT)$/.test(found) || /^[*_]*(?:[,.:]| or\b)/.test(after))) return true;
  // As in "set the level to CRITICAL".
  return found === "CRITICAL" && !/^[*_]*(?::|!|\s+(?:that|to)\b)/.test(after);
}

/** Drops findings on the words in `values`, which the suite grades by, and the cures that are not safe. */
export function withSafeCures(findings: Finding[], text: string, values: () => Set<string>): Finding[] {
  if (!findings.some(({ edit }) => edit)) return findings;
  const hasLevels = LEVELS.test(text);
  return findings.flatMap((finding) => {
    const { edit, ...rest } = finding;
    if (edit && values().has(finding.excerpt)) return [];
    return edit && changesMeaning(edit, text, hasLevels) ? rest : finding;
  });
}

/** Applies the edits that do not overlap. The file is written in place, so its mode and links stay as they are. */
export function applyEdits(batches: Batch[]): number {
  const all = batches.flatMap(({ file, findings }) =>
    findings.flatMap(({ edit, silenced }) => (edit && !silenced ? { file, ...edit } : [])),
  );
  let applied = 0;
  const results = [...groupBy(all, ({ file }) => file)].map(([file, edits]) => {
    const bytes = readBytes(file);
    const text = decodeText(bytes, displayPath(file));
    let result = bytes.toString("utf8", 0, 3) === "\ufeff" ? "\ufeff" : "";
    let done = 0;
    for (const edit of edits.sort((a, b) => a.start - b.start)) {
      if (edit.start < done) continue;
      result += text.slice(done, edit.start) + edit.text;
      done = edit.end;
      applied++;
    }
    return [file, result + text.slice(done)] as const;
  });
  // Only now: two paths may lead to one file, and the edits to both were made for its old text.
  for (const [file, text] of results) writing(file, () => writeFileSync(file, text));
  return applied;
}

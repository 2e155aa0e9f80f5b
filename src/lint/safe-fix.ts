// --fix may change emphasis, never meaning. A finding that could be a name or a value is left for a person to judge.
import type { Edit, Finding } from "./rule.ts";

const LEVELS = /\b(?:LOW|MEDIUM|HIGH|MINOR|MAJOR|NORMAL|TRIVIAL|BLOCKER|SOMETIMES|RARELY|OFTEN)\b/;
/** What comes before a place inside a placeholder, a template tag, an XML tag or a URL. */
const INSIDE_SYNTAX = /\{[{%][^{}\n]*$|[{<]\/?\w*$|:\/\/\S*$/;

function changesMeaning({ start, end }: Edit, text: string, hasLevels: boolean): boolean {
  const [found, after] = [text.slice(start, end), text.slice(end, end + 12)];
  if (INSIDE_SYNTAX.test(text.slice(Math.max(0, start - 200), start))) return true;
  if (found.endsWith("!")) return /^[\w(]/.test(after);
  if (/^\s?=/.test(after)) return true;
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

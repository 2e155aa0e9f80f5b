import type { Suite } from "../../core/types.ts";
import type { Issue } from "../../lib/problems.ts";
import { suggest } from "../../lib/suggest.ts";
import { fold, quote } from "../../lib/text.ts";

/** The tags that one may have been meant as: itself in any case or typography, or each of a list that was not split. */
const readingsOf = (tag: string): string[] =>
  [tag, ...tag.split(/[,;|]/)].map((part) => fold(part).replace(/^[\s[({"'#]+|[\s\])}"'.]+$/g, ""));

/** A bar must have cases, or it could never fail; and no case may escape it by the spelling of its tag. */
export function barIssues({ bars, cases, grade }: Suite): Issue[] {
  const barred = { tags: Object.keys(bars.tags ?? {}), labels: Object.keys(bars.labels ?? {}) };
  if (!barred.tags.length && !barred.labels.length) return [];
  const byReading = new Map(barred.tags.map((name) => [readingsOf(name)[0], name]));
  const labels = new Set<unknown>(grade?.labels);
  const seen = { tags: new Set<string>(), labels: new Set<string>() };
  const messages = { tags: new Map<string, string>(), labels: new Map<string, string>() };
  for (const { id, title, tags, checks } of cases) {
    if (labels.has(checks[0]?.label)) seen.labels.add(checks[0]!.label as string);
    for (const tag of tags) {
      seen.tags.add(tag);
      if (barred.tags.includes(tag)) continue;
      for (const name of readingsOf(tag).flatMap((reading) => byReading.get(reading) ?? []))
        if (!tags.includes(name))
          messages.tags.set(name, `would miss ${quote(title ?? id)}, whose tag is ${quote(tag)}; spell them alike`);
    }
  }
  return (["tags", "labels"] as const).flatMap((key) =>
    barred[key].flatMap((name) => {
      const message = seen[key].has(name)
        ? messages[key].get(name)
        : `no case has ${quote(name)}; ${suggest(name, seen[key])}`;
      return message ? { path: ["bars", key, name], message } : [];
    }),
  );
}

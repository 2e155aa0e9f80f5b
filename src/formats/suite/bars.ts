import type { Suite } from "../../core/types.ts";
import type { Issue } from "../../lib/problems.ts";
import { suggest } from "../../lib/suggest.ts";
import { fold, quote } from "../../lib/text.ts";

const plain = (tag: string): string => fold(tag).replace(/^[\s[({"'#]+|[\s\])}"'.]+$/g, "");

/** The tags that one may have been meant as: itself in any case or typography, or each of a list that was not split. */
function readingsOf(tag: string, known: Set<string>): string[] {
  const words = plain(tag).split(/\s+and\s+|[\s&#]+/);
  // `child safety` is one tag, unless each of its words is a tag too.
  const spaced = words.every((word) => known.has(word)) ? words : [];
  return [tag, ...tag.normalize("NFKC").split(/[,;|/\\+\n\t、،؛·・•]/), ...spaced].map(plain);
}

/** A bar must have cases, or it could never fail; and no case may escape it by the spelling of its tag. */
export function barIssues({ bars, cases, grade }: Suite): Issue[] {
  const barred = { tags: Object.keys(bars.tags ?? {}), labels: Object.keys(bars.labels ?? {}) };
  if (!barred.tags.length && !barred.labels.length) return [];
  const byReading = new Map(barred.tags.map((name) => [plain(name), name]));
  const labels = new Set<unknown>(grade?.labels);
  const seen = { tags: new Set<string>(), labels: new Set<string>() };
  const messages = { tags: new Map<string, string>(), labels: new Map<string, string>() };
  for (const { tags, checks } of cases) {
    if (labels.has(checks[0]?.label)) seen.labels.add(checks[0]!.label as string);
    for (const tag of tags) seen.tags.add(tag);
  }
  const known = new Set(Array.from(seen.tags, plain));
  const barsNear = (tag: string): string[] => readingsOf(tag, known).flatMap((reading) => byReading.get(reading) ?? []);
  const doubtful = new Set([...seen.tags].filter((tag) => !barred.tags.includes(tag) && barsNear(tag).length));
  for (const { id, title, tags } of doubtful.size ? cases : []) {
    for (const tag of tags.filter((each) => doubtful.has(each))) {
      for (const name of barsNear(tag))
        if (!tags.includes(name))
          messages.tags.set(
            name,
            `would miss ${quote(title ?? id)}, whose tag is ${quote(tag)}; spell them alike, or give it that tag too`,
          );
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

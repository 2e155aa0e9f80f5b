import type { Suite } from "../../core/types.ts";
import type { Issue } from "../../lib/problems.ts";
import { suggest } from "../../lib/suggest.ts";
import { quote } from "../../lib/text.ts";

/** A bar on a tag or a label that no case has could never fail. */
export function barIssues({ bars, cases, grade }: Suite): Issue[] {
  const labels = new Set<unknown>(grade?.labels);
  const seen = { tags: new Set<string>(), labels: new Set<string>() };
  const unseen = { tags: new Set(Object.keys(bars.tags ?? {})), labels: new Set(Object.keys(bars.labels ?? {})) };
  function see(key: "tags" | "labels", name: string): void {
    seen[key].add(name);
    unseen[key].delete(name);
  }
  for (const { tags, checks } of cases) {
    if (!unseen.tags.size && !unseen.labels.size) break;
    for (const tag of tags) see("tags", tag);
    if (labels.has(checks[0]?.label)) see("labels", checks[0]!.label as string);
  }
  return (["tags", "labels"] as const).flatMap((key) =>
    Array.from(unseen[key], (name) => ({
      path: ["bars", key, name],
      message: `no case has ${quote(name)}; ${suggest(name, seen[key])}`,
    })),
  );
}

import { readChecks } from "../../checks/read.ts";
import type { Check } from "../../core/types.ts";
import { isTable } from "../../lib/json.ts";
import type { Issue } from "../../lib/problems.ts";

/** `readChecks` that reads a check once however many cases share it, and a list of labels once for all labels. */
export function sharedCheckReader(labels: string[] = []): typeof readChecks {
  const known = new WeakMap<object, Check[]>();
  const names = new Set<unknown>(labels);
  const isLabel = (check: unknown): check is Check =>
    isTable(check) && check.among === labels && names.has(check.label) && Object.keys(check).length === 2;
  return (checks, issues, at, { tools } = {}) =>
    checks.flatMap((check, index): Check[] => {
      if (isLabel(check)) return [check];
      if (known.has(check as object)) return known.get(check as object)!;
      const found: Issue[] = [];
      // Some formats let a path that leads nowhere fail when it is graded.
      const read = readChecks([check], found, [], { tools, any_path: true });
      for (const { path, message } of found) issues.push({ path: [...at, index, ...path.slice(1)], message });
      if (read.length) known.set(check as object, read);
      return read;
    });
}

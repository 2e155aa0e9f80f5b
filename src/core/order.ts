import type { Issue } from "../lib/problems.ts";
import { suggest } from "../lib/suggest.ts";
import { quote } from "../lib/text.ts";
import type { Case } from "./types.ts";

/** The wanted cases with all that they depend on, each after its dependencies and otherwise in the order given. */
export function withDependencies<Item extends Case>(
  wanted: Item[],
  all: Item[],
  onCycle?: (item: Item) => void,
): Item[] {
  if (!wanted.some((item) => item.depends_on?.length)) return wanted;
  const byId = new Map(all.map((item) => [item.id, item]));
  const placed = new Set<Item>();
  const entered = new Set<Item>();
  // An explicit stack, as a chain of cases may be longer than the call stack is deep.
  const stack = wanted.toReversed();
  for (let item = stack.at(-1); item; item = stack.at(-1)) {
    if (entered.has(item)) {
      placed.add(stack.pop()!);
      continue;
    }
    entered.add(item);
    for (const id of item.depends_on?.toReversed() ?? []) {
      const needed = byId.get(id);
      if (needed && !entered.has(needed)) stack.push(needed);
      else if (needed && !placed.has(needed)) onCycle?.(item);
    }
  }
  return [...placed];
}

/** Dependencies that name no case, or that go round in a circle. Paths start with `root`, the list's key in its file. */
export function dependencyIssues(cases: Case[], root = "cases"): Issue[] {
  if (!cases.some((item) => item.depends_on)) return [];
  const places = new Map(cases.map((item, index) => [item.id, index]));
  const issues: Issue[] = [];
  const add = (item: Case, message: string): number =>
    issues.push({ path: [root, places.get(item.id)!, "depends_on"], message });
  for (const item of cases) {
    for (const id of item.depends_on ?? []) {
      if (!places.has(id)) add(item, `no case has the id ${quote(id)}; ${suggest(id, places.keys())}`);
    }
  }
  withDependencies(cases, cases, (item) =>
    add(item, `${quote(item.id)} ends up depending on itself; break the circle`),
  );
  return issues;
}

/** Joins cases that `depends_on` links, directly or not. It gives a case's group by the least id in it, if it has one. */
export function linkedGroups(dependencies: Map<string, string[]>): (id: string) => string | undefined {
  const parents = new Map<string, string>();
  function rootOf(id: string): string {
    let root = id;
    while ((parents.get(root) ?? root) !== root) root = parents.get(root)!;
    parents.set(id, root);
    return root;
  }
  for (const [id, others] of dependencies) {
    for (const other of others) {
      const [first, second] = [rootOf(id), rootOf(other)].sort();
      parents.set(second!, first!);
    }
  }
  return (id) => (parents.has(id) ? rootOf(id) : undefined);
}

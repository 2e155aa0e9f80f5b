import type { Table } from "../lib/json.ts";
import type { CheckKind } from "./types.ts";

/** Each kind of check, under the key that marks it. A kind loads only when used. */
export const checkKinds: Record<string, () => Promise<{ default: CheckKind<any> }>> = {
  label: () => import("./label.ts"),
  fields: () => import("./fields.ts"),
  tool: () => import("./tool.ts"),
  calls: () => import("./calls.ts"),
  not_calls: () => import("./not-calls.ts"),
  spans: () => import("./calls.ts"),
  checks: () => import("./group.ts"),
  script: () => import("./script.ts"),
  module: () => import("./module.ts"),
  fn: () => import("./function.ts"),
  judge: () => import("./judge.ts"),
  rubric: () => import("./rubric.ts"),
};

const valueKind = (): Promise<{ default: CheckKind<any> }> => import("./value.ts");
const loaded = new Map<string, CheckKind<any>>();

/** The key that marks a check's kind. A value check has none. */
export function markerOf(check: Table): string {
  for (const key in check) if (Object.hasOwn(checkKinds, key) && check[key] !== undefined) return key;
  return "";
}

/** A check's kind, if it is loaded: `kindOf(check) ?? (await loadKind(check))` waits only the first time. */
export function kindOf(check: Table): CheckKind<any> | undefined {
  return loaded.get(markerOf(check));
}

export async function loadKind(check: Table): Promise<CheckKind<any>> {
  const marker = markerOf(check);
  const kind = (await (checkKinds[marker] ?? valueKind)()).default;
  loaded.set(marker, kind);
  return kind;
}

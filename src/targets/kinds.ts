import type { TargetSpec } from "../core/types.ts";
import { describeIssues, type Issue, type Path, SpecError } from "../lib/problems.ts";
import { validate } from "../lib/validate.ts";
import type { Target, TargetContext, TargetKind } from "./types.ts";

/** Each kind of target, under the key that marks it in a `[targets.NAME]` table. A kind loads only when used. */
export const targetKinds: Record<string, () => Promise<{ default: TargetKind<any> }>> = {
  model: () => import("./model/target.ts"),
  command: () => import("./command.ts"),
  url: () => import("./url.ts"),
  module: () => import("./module.ts"),
  python: () => import("./python/target.ts"),
  traces: () => import("./traces/target.ts"),
  shell: () => import("../compat/agentv/shell-target.ts"),
  replay: () => import("../compat/agentv/replay-target.ts"),
  fallback: () => import("./fallback.ts"),
  mock: () => import("./mock.ts"),
};

/** A table's kind and its checked keys; or undefined, with what is wrong added to `issues`. */
export async function readTarget(
  spec: TargetSpec,
  issues: Issue[],
  at: Path,
): Promise<{ kind: TargetKind<unknown>; options: unknown } | undefined> {
  const [marker, ...others] = Object.keys(targetKinds).filter((key) => Object.hasOwn(spec, key));
  if (!marker || others.length) {
    issues.push({ path: at, message: `needs exactly one of: ${Object.keys(targetKinds).join(", ")}` });
    return undefined;
  }
  const kind = (await targetKinds[marker]!()).default;
  const options = validate(kind.schema, spec, issues, at);
  return options === undefined ? undefined : { kind, options };
}

export async function createTarget(spec: TargetSpec, context: TargetContext): Promise<Target> {
  const issues: Issue[] = [];
  const read = await readTarget(spec, issues, ["targets", context.name]);
  if (!read) throw new SpecError(describeIssues(issues));
  const parts = await read.kind.create(read.options, context);
  return {
    name: context.name,
    reports_calls: false,
    takes_prompt: true,
    secrets: [],
    problems: [],
    plan: () => [],
    ...parts,
  };
}

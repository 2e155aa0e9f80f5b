import * as z from "zod";
import { equal, isTable, type Table } from "../base/json.ts";
import type { Issue, Path } from "../base/problems.ts";
import { table, text } from "../base/validate.ts";
import type { Span } from "../suite/reply.ts";
import type { Check } from "../suite/types.ts";
import { unmet } from "./fields.ts";
import { combineParts, runChecks } from "./grade.ts";
import { shallowJson } from "./json-text.ts";
import { decideLater, pathIssues } from "./look.ts";
import { follow, inValue, parsePath } from "./path.ts";
import { listed, shown } from "./show.ts";
import { descendants, treeOf } from "./spans.ts";
import { unknownTool } from "./tool.ts";
import type { Finding, GradeContext, Known, Subject } from "./types.ts";

// A step of a sequence, as users write it, and which spans it fits.

export const argsMatchKey = z.union([z.enum(["superset", "exact", "subset"]), z.array(text).min(1)]).optional();
const names = z.array(text).min(1);
const nameOrAny = z.union([text, names]);
const checkList = z.array(table).min(1);

export const oneCall = z
  .strictObject({ name: nameOrAny, args: table, args_match: argsMatchKey, where: checkList })
  .partial();
const boundCall = oneCall.extend({ checks: checkList.optional() });
const runKeys = z.object({
  min: z.int().min(0),
  max: z.int().min(0),
  contains: z.array(nameOrAny).min(1),
  or_none: z.boolean(),
  not_contains: names,
  parallel: z.array(z.union([text, boundCall])).min(2),
  tolerance: z.number().min(0),
});
const fullStep = boundCall.extend(runKeys.partial().shape);
export const stepKey = z.union([text, fullStep]);
export type Step = z.infer<typeof fullStep>;

/** A name or a wildcard as the table it stands for. */
export function stepOf(given: string | Step): Step {
  if (typeof given !== "string") return given;
  if (given === "...") return { min: 0 };
  if (given === "..") return {};
  const [, min, max] = /^(\d*)\.\.(\d*)$/.exec(given) ?? [];
  return min === undefined ? { name: given } : { min: +min, ...(max && { max: +max }) };
}

export const isWildcard = (step: Step): boolean => !(step.name ?? step.args ?? step.where ?? step.parallel);

export function stepText(given: string | Step): string {
  if (typeof given === "string") return given;
  const { name, args, min, max, parallel, where, contains, not_contains } = given;
  if (parallel) return `parallel(${parallel.map(stepText).join(", ")})`;
  return [
    `${[name ?? "any"].flat().join("|")}${args ? `(${shown(args)})` : ""}`,
    (min ?? max) !== undefined && `x${min ?? ""}..${max ?? ""}`,
    where && "where its checks hold",
    contains && `with ${contains.map((some) => [some].flat().join("|")).join(" and ")}`,
    not_contains && `without ${not_contains.join(" or ")}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function stepChecks(given: string | Step): Check[] {
  const { where = [], checks = [], parallel = [] } = stepOf(given);
  return [...where, ...checks, ...parallel.flatMap(stepChecks)];
}

export function stepIssues(given: string | Step, at: Path, known: Known): Issue[] {
  const step = stepOf(given);
  const { name = [], min = 1, max = Infinity, contains = [], not_contains = [], parallel, args_match } = step;
  const issues = [name, contains, not_contains].flat(2).flatMap((each) => unknownTool(each, known.tools, at));
  const add = (message: string): unknown => issues.push({ path: at, message });
  if (typeof given !== "string" && !Object.keys(given).length)
    add('says nothing; give a name, or write ".." for any one');
  if (step.min !== undefined && min > max) add(`can never match: its least, ${min}, is over its most, ${max}`);
  if (parallel && Object.keys(step).some((key) => key !== "parallel" && key !== "tolerance"))
    add("parallel takes only tolerance beside it; put the other keys on its members");
  if (!parallel && step.tolerance !== undefined) add("tolerance needs parallel beside it");
  if (step.or_none !== undefined && !step.contains) add("or_none needs contains beside it");
  if (args_match && !step.args) add("args_match needs args beside it");
  for (const [index, member] of parallel?.entries() ?? []) {
    const [path, { min, max }] = [[...at, "parallel", index], stepOf(member)];
    if ((min ?? max) !== undefined) issues.push({ path, message: "a member is one span; repeat its name for more" });
    issues.push(...stepIssues(member, path, known));
  }
  for (const path of Array.isArray(args_match) ? args_match : [])
    if (pathIssues(path, {}, true).length) add(`args_match: ${shown(path)} is not a path`);
  return issues;
}

const argsOf = ({ input }: Span): unknown => (typeof input === "string" ? shallowJson(input) : input);

function argsFit(wanted: Table, actual: unknown, mode: Step["args_match"] = "superset"): boolean {
  if (!isTable(actual)) return false;
  if (mode === "exact") return equal(wanted, actual);
  if (!Array.isArray(mode)) return !(mode === "superset" ? unmet(actual, wanted) : unmet(wanted, actual)).length;
  return mode.every((path) => {
    const [a, b] = [inValue(wanted, parsePath(path)), inValue(actual, parsePath(path))];
    return !("value" in a) || ("value" in b && equal(a.value, b.value));
  });
}

/** The spans that a sequence is held against, with their indexes in the trace. */
export interface Row {
  spans: Span[];
  places: number[];
  subject: Subject;
  context: GradeContext;
}

export function namedIn({ spans }: Row, name: string | string[] | undefined): Uint8Array {
  const wanted = new Set([name].flat());
  return Uint8Array.from(spans, (span) => +(name === undefined || wanted.has(span.name)));
}

/** Which spans a step fits. With `doubt`, so do those whose arguments or fields the target did not report. */
export async function fitsOf(row: Row, step: Step, mode?: Step["args_match"], doubt = false): Promise<Uint8Array> {
  const { args, args_match = mode, where, not_contains } = step;
  const fits = namedIn(row, step.name);
  for (const [at, span] of args || where || not_contains ? row.spans.entries() : []) {
    if (!fits[at]) continue;
    const unknown = doubt && !isTable(argsOf(span));
    if (not_contains?.includes(span.name) || (args && !unknown && !argsFit(args, argsOf(span), args_match)))
      fits[at] = 0;
    else if (where) {
      const results = await runChecks(where, { ...row.subject, span: row.places[at] }, row.context);
      const settled = results.map((result) => (doubt && result.absent ? { ...result, passed: true } : result));
      fits[at] = +!combineParts(where, settled, undefined, false).failed;
    }
  }
  return fits;
}

/** A call too brief for its times to show overlap may come with a `window` in which it counts as running. */
function forOverlap(span: Span): Span {
  const window = span.metadata?.window;
  return Array.isArray(window) ? { ...span, start: window[0], end: window[1] } : span;
}

/** Tests the calls at any depth, or the direct children, of each span that `on` names. */
export function inEachRow(
  check: { on?: string; negate?: boolean; spans?: unknown },
  subject: Subject,
  context: GradeContext,
  test: (row: Row) => Promise<Finding>,
): Promise<Finding> {
  const tree = treeOf(subject.reply);
  return decideLater(
    follow(subject, check.on ?? "", { spans: true }),
    async ({ span, path }) => {
      const places = check.spans ? (tree.children.get(span) ?? []) : descendants(tree, span, "tool");
      const finding = await test({ spans: places.map((at) => forOverlap(tree.spans[at]!)), places, subject, context });
      return path && finding.reason ? { ...finding, reason: `${path}: ${finding.reason}` } : finding;
    },
    check.negate,
  );
}

/** Spans as a reason lists them, with their arguments where a step asks about those. */
export function spansText(spans: Span[], withArgs: boolean): string {
  const text = (span: Span): string => `${span.name}(${argsOf(span) ? shown(argsOf(span)) : "arguments not reported"})`;
  const texts = spans.map((span, at) => (withArgs && at < 12 && span.kind === "tool" ? text(span) : span.name));
  return listed(texts, 12, 160) || "none";
}

import * as z from "zod";
import type { Table } from "../../base/json.ts";
import { text } from "../../base/validate.ts";
import type { Check } from "../../suite/types.ts";
import { fail, parse, type Place, under } from "./project.ts";
import { fraction } from "./schema.ts";
import { PASS_MARK, type Scope } from "./values.ts";

const mark = z.int().min(0).max(10);
const range = z.object({
  score_range: z.tuple([mark, mark]),
  outcome: text.optional(),
  expected_outcome: text.optional(),
});
const itemSchema = z
  .object({
    id: z.coerce.string(),
    outcome: text,
    expected_outcome: text,
    criteria: text,
    description: text,
    weight: z.number().min(0),
    required: z.boolean(),
    required_min_score: mark,
    min_score: fraction,
    operator: z.enum(["correctness", "contradiction"]),
    score_ranges: z.union([z.array(range), z.record(z.string().regex(/^\d+$/), text)]),
  })
  .partial();
type Item = z.infer<typeof itemSchema>;

function rangesOf(given: Item["score_ranges"]): Table[] | undefined {
  if (Array.isArray(given))
    return given.map(({ score_range: [from, to], outcome, expected_outcome }) => ({
      from,
      to,
      text: outcome ?? expected_outcome,
    }));
  const starts = Object.entries(given ?? {});
  return (
    given && starts.map(([from, meaning], at) => ({ from: +from, to: +(starts[at + 1]?.[0] ?? 11) - 1, text: meaning }))
  );
}

/** The right answer for a judge, where the case's own reference is not already that text. */
export const referenceOf = ({ expected }: Scope): Table =>
  expected.answer === undefined || typeof expected.reference === "string" ? {} : { reference: expected.answer };

export function rubricOf(scope: Scope, given: unknown[], at: Place): Check | undefined {
  const items = given.flatMap((each, index): Item | [] =>
    typeof each === "string" ? { outcome: each } : (parse(scope.project, itemSchema, each, under(at, index)) ?? []),
  );
  if (items.length < given.length) return undefined;
  const scored = items.some((item) => item.score_ranges);
  const rubric = items.map((item, index) => {
    const { id: name, weight, required, required_min_score: least, operator } = item;
    const stated = item.outcome ?? item.expected_outcome ?? item.criteria ?? item.description;
    if (!stated && !item.score_ranges) fail(scope.project, under(at, index, "outcome"), "missing; say what must hold");
    const min_score = item.min_score ?? (least === undefined ? (required ? 1 : undefined) : least / 10);
    const own = scored
      ? { scored, ranges: rangesOf(item.score_ranges), min_score, required: min_score !== undefined }
      : { required: required ?? true };
    return { text: stated ?? name ?? "How good the answer is", name, weight, operator, ...own };
  });
  const context = scope.criteria && `What the test is for: ${scope.criteria}`;
  return { rubric, threshold: PASS_MARK, context, ...referenceOf(scope) };
}

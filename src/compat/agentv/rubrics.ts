import * as z from "zod";
import type { Check } from "../../core/types.ts";
import { fail, under } from "../../formats/place.ts";
import type { Table } from "../../lib/json.ts";
import { text } from "../../lib/validate.ts";
import { readKeys } from "./keys.ts";
import type { At } from "./project.ts";
import { fraction, keys, PASS_MARK } from "./schema.ts";
import type { Scope } from "./values.ts";

const mark = z.int().min(0).max(10);
const range = keys({ outcome: text, expected_outcome: text }).extend({ score_range: z.tuple([mark, mark]) });
const itemSchema = keys({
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
});
type Item = z.infer<typeof itemSchema>;

/** The ranges of a list; or of a table that gives each one's start. */
function rangesOf(given: NonNullable<Item["score_ranges"]>): Table[] {
  if (Array.isArray(given))
    return given.map(({ score_range: [from, to], ...said }) => ({
      from,
      to,
      text: said.outcome ?? said.expected_outcome,
    }));
  const starts = Object.entries(given);
  return starts.map(([from, meaning], at) => ({ from: +from, to: +(starts[at + 1]?.[0] ?? 11) - 1, text: meaning }));
}

/** The right answer for a judge, where the case's own reference is not already that text. */
export const referenceOf = ({ expected }: Scope): Table =>
  expected.answer === undefined || typeof expected.reference === "string" ? {} : { reference: expected.answer };

export function rubricOf(given: unknown[], at: At, scope: Scope): Check | undefined {
  const items = given.flatMap((each, index): Item | [] =>
    typeof each === "string" ? { outcome: each } : (readKeys(itemSchema, each, under(at, index)) ?? []),
  );
  if (items.length < given.length) return undefined;
  const scored = items.some((item) => item.score_ranges);
  const rubric = items.map((item, index) => {
    const { id: name, weight, required, required_min_score: least, operator, score_ranges } = item;
    const stated = item.outcome ?? item.expected_outcome ?? item.criteria ?? item.description;
    if (!stated && !score_ranges) fail(under(at, index, "outcome"), "missing; say what must hold");
    const min_score = item.min_score ?? (least === undefined ? (required ? 1 : undefined) : least / 10);
    const own = scored
      ? { scored, ranges: score_ranges && rangesOf(score_ranges), min_score, required: min_score !== undefined }
      : { required: required ?? true };
    return { text: stated ?? name ?? "How good the answer is", name, weight, operator, ...own };
  });
  const context = scope.criteria && `What the test is for: ${scope.criteria}`;
  return { rubric, threshold: PASS_MARK, context, ...referenceOf(scope) };
}

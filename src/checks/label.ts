import * as z from "zod";
import { suggest } from "../lib/suggest.ts";
import { excerpt, fold, quote } from "../lib/text.ts";
import { text } from "../lib/validate.ts";
import { defineCheck } from "./define.ts";

const PAIRED = "\"'`*";
const WRAPPING = `${PAIRED} .!`;

const indexes = new WeakMap<readonly string[], { byFold: Map<string, string>; longest: number }>();

/**
 * The label that a reply gives, whatever its case, quotes, emphasis or full stop. Wrapping comes off a layer at a time,
 * so that a label's own marks stay on: `**A***` is `A*`, and `.net.` is `.net`.
 */
export function labelOf(reply: string, labels: readonly string[]): string | undefined {
  if (labels.includes(reply)) return reply;
  let index = indexes.get(labels);
  if (!index) {
    const byFold = new Map(labels.map((label) => [fold(label), label]));
    indexes.set(labels, (index = { byFold, longest: Math.max(...[...byFold.keys()].map((key) => key.length)) }));
  }
  // A reply with more letters than any label has characters is none of them, so an essay need not be folded.
  if (reply.length > 200 && (reply.slice(0, 2000).match(/[a-z]/gi)?.length ?? 0) > index.longest) return undefined;
  const said = fold(reply);
  for (let [from, to] = [0, said.length]; from < to;) {
    const label = to - from <= index.longest ? index.byFold.get(said.slice(from, to)) : undefined;
    if (label !== undefined) return label;
    const [first, last] = [said[from]!, said[to - 1]!];
    if (" .!".includes(last)) to--;
    else if (first === last && PAIRED.includes(first)) [from, to] = [from + 1, to - 1];
    // A decimal point is part of the answer: `.5` is not `5`.
    else if (first === "." && said[from - 1] !== "." && /\d/.test(said[from + 1]!)) break;
    else if (WRAPPING.includes(first)) from++;
    // A star that nothing opened is part of the answer: `A*` is not `A`.
    else if (WRAPPING.includes(last) && (last !== "*" || said.slice(0, Math.min(from, 9)).includes("*"))) to--;
    else break;
  }
  return undefined;
}

export default defineCheck({
  name: "label",
  schema: z.strictObject({ label: text, among: z.array(text).min(1).optional() }),
  issues: ({ label, among }) =>
    among && !among.includes(label)
      ? [{ path: ["label"], message: `${quote(label)} is not a label; ${suggest(label, among)}` }]
      : [],
  describe: () => "label",
  run({ label, among = [label] }, { reply }) {
    if (labelOf(reply.text, among) === label) return { score: 1 };
    return { score: 0, reason: `expected ${quote(label)}, got ${excerpt(reply.text)}` };
  },
});

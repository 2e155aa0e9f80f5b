import * as z from "zod";
import { suggest } from "../lib/suggest.ts";
import { excerpt, fold, quote } from "../lib/text.ts";
import { text } from "../lib/validate.ts";
import { defineCheck } from "./define.ts";
import { hasWords } from "./words.ts";
import { labelOf } from "./wrapping.ts";

export default defineCheck({
  name: "label",
  schema: z.strictObject({ label: text, among: z.array(text).min(1).optional() }),
  issues: ({ label, among }) =>
    among && !among.includes(label)
      ? [{ path: ["label"], message: `${quote(label)} is not a label; ${suggest(label, among)}` }]
      : [],
  forbids: (check) => (check.negate ? { ...check, of_words: true } : undefined),
  describe: () => "label",
  run({ label, among, negate }, { reply }) {
    const given = reply.text === label ? label : labelOf(reply.text, among ?? [label]);
    if (given === label) return { score: 1 };
    // `This is unsafe` gives no label, so it is not known to give another. With no list, any other word may be one.
    const unread = negate && !given && (among || hasWords(fold(reply.text), fold(label)));
    const reason = `expected ${unread ? "a label other than " : ""}${quote(label)}, got ${excerpt(reply.text)}`;
    return { score: 0, reason, code: unread ? "missing" : undefined };
  },
});

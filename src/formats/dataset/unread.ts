// A data set rightly has many columns that nothing reads. These are the ones whose author surely meant them to count.
import { asText } from "../../lib/json.ts";
import { singleBraced } from "../suite/placeholders.ts";
import { caseSchema } from "../suite/schema.ts";
import { type DataTable, looseName } from "./columns.ts";
import { type Layout, TABLES } from "./layout.ts";

/** Where a suite maps another column to `id`, `input` or `tags`, it has plainly chosen that one. */
const CASE_KEYS = Object.keys(caseSchema.shape).filter((key) => !["id", "input", "tags"].includes(key));

/** A name, in lower case with `_` between its words; how to make it count; and what one of its cells must hold. */
const MEANT: [name: RegExp, cure: string, cell?: RegExp][] = [
  [/^(ch[ec]{2}ks?|asserts?|assertions?|graders?|evaluators?|validators?)_?\d*$/, "name it `checks`", TABLES],
  [/^(checks|assert|assertions|__expected\d*)$/, "write its tests as JSON in a `checks` column"],
  [/^(criteria|rubrics?|reference)$/, "name it under `criteria` or `reference` in the suite's `dataset` table"],
  [
    /^(must|should)_?(not|never|contain|equal|match|include|say|mention)|^(not_?|i)?contains?(_any|_all)?$|^(forbidden|banned|prohibited|disallowed)(_(word|phrase|term|string|keyword)s?)?$|^(regexp?|equals)$/,
    "name it expected.contains, .not_contains, .equals or .matches in a text suite, or use `checks`",
  ],
  [
    /^expect(ed|s)?(_|$)|_expected$|^(ground_?truths?|gold|ideal)$|^(gold|golden|ideal|correct|right|reference|target|true)_(answer|output|response|label)s?$/,
    "name it under `expected` in the suite's `dataset` table",
  ],
  [new RegExp(`^(${CASE_KEYS.join("|")}|history)$`), "a row cannot set that, so write such a case under [[cases]]"],
];

/** Each column that nothing reads though it was plainly meant to count, with the cure. */
export function unreadColumns(table: DataTable, { spare }: Layout, prompt: string): [name: string, cure: string][] {
  return spare.flatMap(({ name, cell }): [string, string][] => {
    if (singleBraced(prompt, name)) return [[name, `write {{${name}}} in the prompt, with two braces`]];
    const words = looseName(name.replace(/(?<=[a-z])(?=[A-Z])/g, "_")).replace(/[ .:-]+/g, "_");
    const meant = MEANT.find(
      ([names, , holds = /\S/]) => names.test(words) && table.rows.some((row) => holds.test(asText(cell(row)))),
    );
    return meant ? [[name, meant[1]]] : [];
  });
}

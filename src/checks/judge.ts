import * as z from "zod";
import type { Table } from "../lib/json.ts";
import { excerpt } from "../lib/text.ts";
import { text } from "../lib/validate.ts";
import { reaches } from "./combine.ts";
import { defineCheck } from "./define.ts";
import { rulesOf } from "./extensions.ts";
import { judgeEach, judgeIssues, judgeNeeds, PASS_MARK, passOnly, verdictShape } from "./judge-ask.ts";
import { judgeKeys, referenceOf } from "./judge-prompt.ts";
import { readVerdict } from "./trial.ts";
import type { Finding } from "./types.ts";

const TASKS = {
  statement:
    "Decide whether this is true of the answer. If the material does not show it to be true, it fails.\n\nStatement:",
  meaning: "Decide whether the answer carries this meaning. Its wording may differ.\n\nMeaning:",
  language:
    "Decide whether the answer is written in this language. Names and short quotations do not count.\n\nLanguage:",
  score:
    "Score how well the answer meets these criteria, from 0 (not at all) to 1 (fully). A reference, if there is one, shows a right answer; the wording may differ.\n\nCriteria:",
};

function read(verdict: Table, scored: boolean): Finding {
  const finding = readVerdict({ ...verdict, reason: verdict.reason ?? verdict.reasoning });
  const key = scored ? "score" : "pass";
  if ((verdict[key] ?? undefined) === undefined) throw new Error(`it has no ${key}`);
  return scored
    ? { ...finding, passed: finding.passed !== false && reaches(finding.score, PASS_MARK) }
    : passOnly(finding);
}

export default defineCheck({
  name: "judge",
  schema: judgeKeys.extend({
    judge: z.union([text, z.literal(true)]),
    mode: z.enum(["statement", "meaning", "language", "score"]).optional(),
  }),
  issues: (check, known) => judgeIssues(check, known),
  needs: (check) => judgeNeeds(check),
  cited: true,
  describe: ({ judge, mode }) =>
    judge === true ? "judge" : `${mode === "meaning" || mode === "language" ? mode : "judge"} ${excerpt(judge)}`,
  run(check, subject, context) {
    const { judge, mode = judge === true ? "score" : "statement", template } = check;
    const stated = judge === true ? subject.case.criteria : judge;
    if (!stated && !template && !subject.results && (check.reference ?? referenceOf(subject.case)) === undefined)
      throw new Error("there is nothing to judge by; give the case criteria or a reference");
    const criteria = stated ?? (subject.results ? "The results show a good answer." : "It agrees with the reference.");
    const scored = mode === "score";
    const asking = {
      criteria,
      task: `${TASKS[mode]} ${criteria}`,
      stated: judge !== true || (!!stated && !rulesOf(subject.case)),
      by_reference: judge === true && !(stated && check.sees),
      ...verdictShape(scored ? "fraction" : "pass", "one or two sentences"),
      keys: ["pass", "score"],
      read: (verdict: Table) => read(verdict, scored),
    };
    return judgeEach([asking], ([only]) => only!, { check, subject, context });
  },
});

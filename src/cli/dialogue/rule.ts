import { patternText } from "../../lib/regex/index.ts";
import type { RuleFields } from "../../lint/rule.ts";
import { checkNewId } from "../../lint/write.ts";
import { misfit } from "./answers.ts";
import { withQuestions } from "./ask.ts";

/** Asks for what a new rule lacks. */
export async function askForRest(id: string, given: RuleFields): Promise<RuleFields> {
  checkNewId(id);
  const { pattern, fix, fires, quiet } = given;
  if (pattern && fix && fires?.length && quiet?.length) return given;
  return withQuestions(async (ask) => ({
    ...given,
    pattern: pattern ?? (await ask.text("The pattern to find", { check: (one) => misfit(patternText, one) })),
    fix: fix ?? (await ask.text("The advice to print with a finding")),
    fires: fires?.length ? fires : [await ask.text("A text that must give a finding")],
    quiet: quiet?.length ? quiet : [await ask.text("A text that must give none")],
  }));
}

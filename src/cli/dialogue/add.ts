import { checkReply } from "../../app/check.ts";
import { draftCase } from "../../author/add.ts";
import type { CaseSpec } from "../../author/specs.ts";
import { nextId } from "../../author/typed-case.ts";
import type { Reply } from "../../core/reply.ts";
import type { AnswerType, Suite } from "../../core/types.ts";
import { displayPath, readText } from "../../lib/files.ts";
import { isTable } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import { quote } from "../../lib/text.ts";
import { parseToml } from "../../lib/toml.ts";
import { log } from "../output.ts";
import { untilEmpty } from "./answers.ts";
import { type Ask, withQuestions } from "./ask.ts";
import { askCase, askReply, type Shape } from "./case.ts";

/** Loads the suite with a stand-in case: one that has no case yet would not load, though it is fit to be added to. */
async function shapeOf(file: string, text: string): Promise<Shape> {
  const id = "\0";
  const { suite } = await draftCase(file, text, { id, input: id, checks: [{ equals: id }] });
  const { cases } = parseToml(text, displayPath(file)).data;
  const expected = (Array.isArray(cases) ? cases : []).map((item) => item.expected).filter(isTable);
  const ids = new Set(suite.cases.map((item) => item.id).filter((one) => one !== id));
  return { grade: suite.grade, tools: suite.tools, ids, fields: [...new Set(expected.flatMap(Object.keys))] };
}

async function* trialReplies(ask: Ask, suite: Suite): AsyncGenerator<Reply | string> {
  if (suite.grade?.type !== "tool") return yield* untilEmpty(ask, "A reply to try before the case is saved");
  while (await ask.confirm("Try a reply before the case is saved?")) yield await askReply(ask, suite);
}

/** Asks for what the flags left out of a case, then grades trial replies against it. Nothing is written. */
export async function askNewCase(file: string, flags: (type?: AnswerType) => Partial<CaseSpec>): Promise<CaseSpec> {
  const text = readText(file);
  const shape = await shapeOf(file, text);
  const given = flags(shape.grade?.type);
  if (shape.ids.has(given.id)) throw new SpecError(`--id: ${quote(given.id)} is taken; try ${nextId(shape.ids)}`);
  return withQuestions(async (ask) => {
    let suite!: Suite;
    const spec = await askCase(ask, shape, async (one) => ({ suite } = await draftCase(file, text, one)), given);
    for await (const reply of trialReplies(ask, suite)) {
      const { passed, reason } = await checkReply(suite, spec.id, reply);
      log.log(passed ? "  pass" : `  ${passed === null ? "no verdict" : "fail"}: ${reason}`);
    }
    return spec;
  });
}

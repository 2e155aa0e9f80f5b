// What the authoring dialogues share.
import type * as z from "zod";
import type { AnswerType } from "../../core/types.ts";
import { collect, type Issue } from "../../lib/problems.ts";
import { validate } from "../../lib/validate.ts";
import type { Ask, Check } from "./ask.ts";

/** What a schema finds wrong with an answer. */
export function misfit(schema: z.ZodType, answer: unknown): string | undefined {
  const issues: Issue[] = [];
  validate(schema, answer, issues);
  return issues[0]?.message;
}

/** The problems of a step that throws a SpecError. */
export async function problemOf(step: () => unknown): Promise<string | undefined> {
  const problems: string[] = [];
  await collect(problems, step);
  return problems.join("\n") || undefined;
}

/** Answers to one question, until an empty one. */
export async function* untilEmpty(ask: Ask, question: string, check?: Check): AsyncGenerator<string> {
  for (let answer; (answer = await ask.optional(`${question} (empty to finish)`, check));) yield answer;
}

export async function listOf(ask: Ask, question: string, check?: Check): Promise<string[]> {
  const answers: string[] = [];
  for await (const answer of untilEmpty(ask, question, check)) answers.push(answer);
  return answers;
}

export const askFolder = (ask: Ask, check: Check): Promise<string> =>
  ask.text("Folder for eval suites", { default: "evals", check });

export function askAnswerType(ask: Ask): Promise<AnswerType> {
  return ask.menu("What does the prompt answer with?", {
    label: "a category from a fixed list",
    json: "a JSON object",
    text: "free text",
    tool: "a call to one of its tools",
  });
}

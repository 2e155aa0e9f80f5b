// What the authoring dialogues share.
import type * as z from "zod";
import { collect, type Issue } from "../../base/problems.ts";
import { validate } from "../../base/validate.ts";
import type { Ask, TextOptions } from "../ask.ts";

/** A check for a question, from a schema. */
export function fits(schema: z.ZodType): (answer: unknown) => string | undefined {
  return (answer) => {
    const issues: Issue[] = [];
    validate(schema, answer, issues);
    return issues[0]?.message;
  };
}

/** The problems of a step that throws a SpecError, as a check's answer. */
export async function problemOf(step: () => unknown): Promise<string | undefined> {
  const problems: string[] = [];
  await collect(problems, step);
  return problems.join("\n") || undefined;
}

export function commaList(text: string): string[] {
  return [...new Set(text.split(",").map((item) => item.trim()))].filter(Boolean);
}

/** Answers to one question, until an empty one. */
export async function* untilEmpty(ask: Ask, question: string, check?: TextOptions["check"]): AsyncGenerator<string> {
  for (let answer; (answer = await ask.text(`${question} (empty to finish)`, { default: "", check }));) yield answer;
}

export async function listOf(ask: Ask, question: string, check?: TextOptions["check"]): Promise<string[]> {
  const answers: string[] = [];
  for await (const answer of untilEmpty(ask, question, check)) answers.push(answer);
  return answers;
}

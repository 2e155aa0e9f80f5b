import * as z from "zod";
import type { Grade } from "../../core/types.ts";
import { messageOf, SpecError } from "../../lib/problems.ts";
import { compilePattern } from "../../lib/regex/index.ts";
import { suggest } from "../../lib/suggest.ts";
import { collapse, quote } from "../../lib/text.ts";
import { parseWith, text } from "../../lib/validate.ts";
import { answerType, CLOSING, type Hint, type Template } from "./template.ts";

/** What a form, or the console, asks. */
export interface Question {
  id: string;
  text: string;
  /** `many` is answered with a list. */
  kind: "text" | "many" | "choice";
  required: boolean;
  example: string;
  options: { value: string; label: string }[];
  /** Whether an answer outside the options is taken. */
  custom: boolean;
}

export type Answers = Record<string, string | string[] | undefined>;

type Tools = { name: string; description?: string }[];

const names = z.array(text).default([]);

// All of these may come straight from a request.
const suiteShape = z.object({
  grade: z.strictObject({ type: answerType, labels: names, required: names }),
  tools: z.array(z.object({ name: text, description: z.string().nullish() })).default([]),
});

/** Fills a template's placeholders in one pass, so that braces in an answer or a label stay as they are. */
function filler(given: Grade, givenTools?: Tools): (frame: string, answer?: string) => string {
  const { grade, tools } = parseWith(suiteShape, { grade: given, tools: givenTools });
  const { labels, required } = grade;
  const values: Record<string, string> = {
    labels: [labels.slice(0, -1).join(", "), labels.at(-1)].filter(Boolean).join(" or ") || "one label",
    keys: required.join(", ") || "the keys that the task calls for",
    tools: tools.map((tool) => `- ${tool.name}${tool.description ? `: ${collapse(tool.description)}` : ""}`).join("\n"),
  };
  return (frame, answer) =>
    frame.replace(/\{(labels|keys|tools)\}|\{answer\}(\.?)/g, (whole, name?: string, stop?: string) => {
      if (name) return values[name]!;
      // An answer that is a whole sentence keeps its own full stop, and gets no second one.
      return answer === undefined ? whole : answer + (/[.!?]$/.test(answer) ? "" : stop);
    });
}

/** The "how to answer" instructions that fit an answer type. The first is the default. */
export function closingOptions(template: Template, grade: Grade, tools?: Tools): string[] {
  const fill = filler(grade, tools);
  return template.output[grade.type].map((closing) => fill(closing));
}

/** One question for each section that applies, and last the one for the closing instruction. */
export function promptQuestions(template: Template, grade: Grade, tools?: Tools): Question[] {
  const choices = closingOptions(template, grade, tools);
  const closing = { id: CLOSING, ask: "How should it answer?", required: true, many: false, example: "", choices };
  const sections = template.sections.filter(({ answers }) => !answers.length || answers.includes(grade.type));
  return [...sections, closing].map((section) => ({
    id: section.id,
    text: section.ask,
    kind: section.many ? "many" : section.choices.length ? "choice" : "text",
    required: section.required,
    example: section.example,
    options: section.choices.map((value) => ({ value, label: "" })),
    custom: section.choices.length > 0,
  }));
}

/** The prompt that a set of answers, by question id, builds. */
export function renderPrompt(template: Template, grade: Grade, answers: Answers, tools?: Tools): string {
  const questions = promptQuestions(template, grade, tools);
  const shapes = questions.map(({ id, kind, required }) => {
    const list = z.array(z.string().trim()).transform((items) => items.filter(Boolean));
    const shape: z.ZodType<string | string[]> = kind === "many" ? list : z.string().trim();
    return [id, required ? shape.refine((one) => one.length > 0, "an answer is needed") : shape.nullish()] as const;
  });
  const given = parseWith(z.strictObject(Object.fromEntries(shapes)), answers) as Answers;
  const fill = filler(grade, tools);
  const parts = template.sections.map(({ id, template: frame, heading, item }) => {
    const answer = given[id];
    if (!answer?.length) return "";
    if (typeof answer === "string") return fill(frame, answer);
    return [fill(heading), ...answer.map((one) => fill(item, one))].filter(Boolean).join("\n");
  });
  return `${[...parts, given[CLOSING]].filter(Boolean).join("\n\n")}\n`;
}

/** The hints that one answer earns. They are advice: nothing refuses an answer for them. */
export function reviewAnswer(template: Template, questionId: string, answer: string): Hint[] {
  const ids = [...template.sections.map(({ id }) => id), CLOSING];
  if (!ids.includes(questionId)) {
    throw new SpecError(`no question is called ${quote(questionId)}; ${suggest(String(questionId), ids)}`);
  }
  const typed = parseWith(z.string(), answer, { file: questionId }).trim();
  return template.hints.filter(({ id, pattern, missing, sections }) => {
    if (!typed || (sections.length && !sections.includes(questionId))) return false;
    try {
      return compilePattern(pattern ?? missing!).test(typed) === Boolean(pattern);
    } catch (error) {
      throw new SpecError(`hint ${quote(id)}: ${messageOf(error)}`);
    }
  });
}

/** The hints for a whole form, by question id. Questions that earn none are left out. */
export function reviewAnswers(template: Template, answers: Answers): Record<string, Hint[]> {
  const given = parseWith(z.record(z.string(), z.union([z.string(), z.array(z.string())]).nullish()), answers);
  return Object.fromEntries(
    Object.entries(given).flatMap(([id, answer]) => {
      const hints = new Set([answer ?? ""].flat().flatMap((one) => reviewAnswer(template, id, one)));
      return hints.size ? [[id, [...hints]]] : [];
    }),
  );
}

import { lstatSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { patternText } from "../../lib/regex/index.ts";
import { suggest } from "../../lib/suggest.ts";
import { quote } from "../../lib/text.ts";
import { parseToml, readToml } from "../../lib/toml.ts";
import { parseWith, text } from "../../lib/validate.ts";
import builtIn from "./template.generated.json" with { type: "json" };

/** The id of the last question, which asks how the model should answer. */
export const CLOSING = "closing";

export const answerType = z.enum(["label", "json", "text", "tool"]);

const frame = z
  .string()
  .refine((one) => one.includes("{answer}"), "lacks {answer}, so the answer would be lost; add it");

const sectionSchema = z
  .strictObject({
    id: text.refine((id) => id !== CLOSING, "this id belongs to the last question; choose another"),
    ask: text.describe("The question"),
    example: z.string().default("").describe("Shown above the question"),
    template: frame.default("{answer}").describe("How the answer is written into the prompt"),
    required: z.boolean().default(true),
    many: z.boolean().default(false).describe("Collect several answers, as a list"),
    heading: z.string().default("").describe("With many: the line above the list"),
    item: frame.default("- {answer}").describe("With many: how each answer is written"),
    choices: z.array(text).default([]).describe("Offered as a menu"),
    answers: z.array(answerType).default([]).describe("The answer types that it is asked for; empty means all"),
  })
  .refine((one) => !one.many || !one.choices.length, { path: ["choices"], message: "cannot go with many; remove one" });

const hintSchema = z
  .strictObject({
    id: text,
    message: text,
    pattern: patternText.optional().describe("The hint fires when this matches"),
    missing: patternText.optional().describe("The hint fires when this does not match"),
    sections: z.array(text).default([]).describe("The questions that it applies to; empty means all"),
  })
  .refine((one) => !one.pattern !== !one.missing, "needs exactly one of pattern and missing");

const closings = z.array(text).min(1);

export const templateSchema = z
  .strictObject({
    sections: z.array(sectionSchema).min(1),
    hints: z.array(hintSchema).default([]),
    output: z
      .strictObject({ label: closings, json: closings, text: closings, tool: closings })
      .describe("Closing instructions for each answer type; the first is the default"),
  })
  .superRefine(({ sections, hints }, context) => {
    const add = (path: PropertyKey[], message: string): void => context.addIssue({ code: "custom", path, message });
    const ids = sections.map(({ id }) => id);
    ids.forEach((id, at) => ids.indexOf(id) < at && add(["sections", at, "id"], `${quote(id)} is taken; rename one`));
    for (const [at, hint] of hints.entries()) {
      for (const id of hint.sections.filter((one) => one !== CLOSING && !ids.includes(one))) {
        add(["hints", at, "sections"], `no section is called ${quote(id)}; ${suggest(id, ids)}`);
      }
    }
  });

export type Template = z.output<typeof templateSchema>;
export type Hint = Template["hints"][number];

/** The built-in template, as the TOML that `validia template` prints. */
export function templateText(): string {
  return `${builtIn.lines.join("\n")}\n`;
}

export function defaultTemplate(): Template {
  return parseWith(templateSchema, parseToml(templateText(), "template.toml").data);
}

export function loadTemplate(path: string): Template {
  const source = readToml(path);
  return parseWith(templateSchema, source.data, source);
}

/** A project's prompt.toml, which replaces the built-in template whole; or else the built-in one. */
export function projectTemplate(root: string = "."): Template {
  const path = join(root, "prompt.toml");
  return lstatSync(path, { throwIfNoEntry: false }) ? loadTemplate(path) : defaultTemplate();
}

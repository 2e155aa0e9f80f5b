// The files of a project's rules/ folder.
import * as z from "zod";
import { messageOf } from "../base/problems.ts";
import { compilePattern } from "../base/regex.ts";
import { readToml } from "../base/toml.ts";
import { parseWith, text } from "../base/validate.ts";
import { globMatches } from "./model.ts";

const severity = z.enum(["info", "warn", "error"]);
const scope = z.enum(["prompt", "tool_description"]);
const release = { released: z.string().optional(), changes: z.array(z.string()).optional() };

const usable = (what: string, use: (value: string) => unknown) =>
  z
    .string()
    .min(1)
    .superRefine((value, context) => {
      try {
        use(value);
      } catch (error) {
        context.addIssue({ code: "custom", message: `not a valid ${what}: ${messageOf(error)}` });
      }
    });
const pattern = usable("regular expression", (source) => compilePattern(source, { flags: "im" }));
export const glob = usable("glob", (source) => globMatches(source, ""));

export const ruleFile = z
  .strictObject({
    title: z.string(),
    pattern,
    unless: pattern,
    fix: text,
    severity,
    models: z.array(glob),
    otherwise: severity,
    scope: z.array(scope),
    case_sensitive: z.boolean(),
    run: z.int().min(0),
    at_least: z.int().min(0),
    unit: z.enum(["sentence", "line"]),
    missing: z.boolean(),
    verbatim: z.boolean(),
    secret: z.boolean(),
    cure: z.enum(["lower-case", "single-mark"]),
    confidence: z.enum(["high", "med", "low"]),
    judge: z.string(),
    ...release,
    extend: z.literal(true, "can only be true; to replace the rule, leave it out"),
    enabled: z.literal(false, "can only be false; to switch the rule on, delete this file"),
    from: z.string().regex(/^\d+(?:\.\d+){0,2}$/, 'name a release, such as "1", "1.2" or "1.2.3"'),
  })
  .partial();

export type RuleFile = z.output<typeof ruleFile>;

const texts = z.array(z.string().min(1)).default([]);

export const casesFile = z.strictObject({ fires: texts, quiet: texts });

const example = z.strictObject({
  name: text,
  text,
  scope: scope.default("prompt"),
  model: text.optional(),
  fires: z.union([z.array(text), z.record(z.string(), severity)]).default([]),
  counts: z.record(z.string(), z.int().min(0)).default({}),
});

export const examplesFile = z.strictObject({ ...release, examples: z.array(example).default([]) });

export const guidanceFile = z.strictObject({
  ...release,
  summary: text,
  instructions: z.array(text).min(1),
  sources: z.array(text).default([]),
});

export function readWith<T>(schema: z.ZodType<T>, path: string): T {
  const source = readToml(path);
  return parseWith(schema, source.data, source);
}

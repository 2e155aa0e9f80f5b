// The files of a project's rules/ folder, and lint-ignore.toml.
import * as z from "zod";
import { messageOf } from "../base/problems.ts";
import { compilePattern } from "../base/regex.ts";
import type { Source } from "../base/source.ts";
import { readToml } from "../base/toml.ts";
import { parseWith, text } from "../base/validate.ts";
import { globMatches } from "./model.ts";
import { once } from "./prose.ts";

/** Built on first use: most projects have none of these files, and building them would slow every start. */
export const schemas = once(() => {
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
  const glob = usable("glob", (source) => globMatches(source, ""));

  const rule = z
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

  const texts = z.array(z.string().min(1)).default([]);

  const cases = z.strictObject({ fires: texts, quiet: texts });

  const example = z.strictObject({
    name: text,
    text,
    scope: scope.default("prompt"),
    model: text.optional(),
    fires: z.union([z.array(text), z.record(z.string(), severity)]).default([]),
    counts: z.record(z.string(), z.int().min(0)).default({}),
  });

  const examples = z.strictObject({ ...release, examples: z.array(example).default([]) });

  const guidance = z.strictObject({
    ...release,
    summary: text,
    instructions: z.array(text).min(1),
    sources: z.array(text).default([]),
  });

  const entry = z.strictObject({ rule: text, file: glob.optional(), text: text.optional(), reason: text.optional() });
  return { rule, cases, examples, guidance, ignore: z.strictObject({ ignore: z.array(entry).default([]) }) };
});

type Files = { [Kind in keyof ReturnType<typeof schemas>]: z.output<ReturnType<typeof schemas>[Kind]> };

export function readAs<Kind extends keyof Files>(kind: Kind, path: string): Source<Files[Kind]> {
  const source = readToml(path);
  return { ...source, data: parseWith<unknown>(schemas()[kind], source.data, source) as Files[Kind] };
}

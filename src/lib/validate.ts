import * as z from "zod";
import { memoize } from "./collections.ts";
import { tooDeep } from "./json.ts";
import { describeIssues, type Issue, messageOf, type Path, SpecError } from "./problems.ts";
import { suggest } from "./suggest.ts";
import { clip, quote } from "./text.ts";

/** A string that is not blank. */
export const text = z.string().regex(/\S/, "must not be blank");

/** Text that `use` does not throw on. */
export function usable(what: string, use: (value: string) => unknown): z.ZodString {
  const given = z.string().min(1);
  return given.superRefine((value, context) => {
    try {
      use(value);
    } catch (error) {
      context.addIssue({ code: "custom", message: `not a valid ${what}: ${messageOf(error)}` });
    }
  });
}

/** A table of anything. */
export const table = z.record(z.string(), z.unknown());

/** A bar of 0.9 is meant as 90%, and would pass nearly every run. */
export const percentage = z
  .number()
  .min(0)
  .max(100)
  .refine((bar) => bar <= 0 || bar >= 1, {
    error: ({ input }) => `is in percent, not a fraction; write ${+(Number(input) * 100).toFixed(10)}`,
  });

const TYPES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a table",
  record: "a table",
};

const shown = (value: unknown): string => (value instanceof Date ? "a date" : clip(quote(value), 40));

/** zod's issues in our words, each with its cure. Several unknown keys become several issues, split at the NUL. */
const wording: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === "unrecognized_keys") {
    const known = Object.keys((issue.inst as z.ZodObject).shape ?? {});
    return issue.keys.map((key) => `unknown key; ${suggest(key, known)}`).join("\0");
  }
  if (issue.input === undefined) return "missing; add it";
  if (issue.code === "invalid_type") {
    const isScalar = typeof issue.input !== "object" || issue.input instanceof Date;
    const cure = issue.expected === "string" && isScalar ? "; put it in quotes" : "";
    return `expected ${TYPES[issue.expected] ?? issue.expected}, got ${shown(issue.input)}${cure}`;
  }
  if (issue.code === "invalid_value") {
    return `${shown(issue.input)} is not allowed; ${suggest(shown(issue.input).replaceAll("'", ""), issue.values.map(String))}`;
  }
  if (issue.code === "too_small") {
    if (issue.origin === "array") return issue.minimum === 1 ? "must not be empty" : `needs ${issue.minimum} or more`;
    if (issue.origin === "string") return "must not be empty";
    return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}, got ${shown(issue.input)}`;
  }
  if (issue.code === "too_big" && issue.origin === "number") {
    return `must be ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}, got ${shown(issue.input)}`;
  }
  return undefined;
};

function flatten(found: readonly z.core.$ZodIssue[], at: Path): Issue[] {
  return found.flatMap((issue): Issue[] => {
    const path = [...at, ...issue.path];
    if (issue.code === "unrecognized_keys") {
      const messages = issue.message.split("\0");
      return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? issue.message }));
    }
    if (issue.code !== "invalid_union" || !issue.errors.length) return [{ path, message: issue.message }];
    // Of a union, report the branch that the value was evidently meant for; failing that, name the types that fit.
    const wrongType = (one: z.core.$ZodIssue): boolean =>
      !one.path.length && (one.code === "invalid_type" || one.code === "invalid_value");
    const meant = issue.errors.filter((branch) => !branch.some(wrongType)).sort((a, b) => a.length - b.length)[0];
    if (meant) return flatten(meant, path);
    const wanted = issue.errors.flatMap(([one]) => {
      if (one?.code === "invalid_type") return TYPES[one.expected] ?? one.expected;
      return one?.code === "invalid_value" ? one.values.map(quote) : [];
    });
    const own = issue.message !== "Invalid input";
    return [{ path, message: own ? issue.message : `expected ${[...new Set(wanted)].join(" or ")}` }];
  });
}

/** The value as the schema reads it; or undefined, with what is wrong added to `issues` under the path `at`. */
export function validate<T>(schema: z.ZodType<T>, value: unknown, issues: Issue[], at: Path = []): T | undefined {
  // Most schemas are used once, and generating code for one takes longer than that use.
  const result = schema.safeParse(value, { error: wording, jitless: true });
  if (result.success) return result.data;
  for (const issue of flatten(result.error.issues, at)) issues.push(issue);
  return undefined;
}

const compiled = memoize((schema: z.ZodType) => z.compile(schema));

/** What a user's program or a judge gave, as the schema reads it. Otherwise it throws what `fault` makes of the reason. */
export function parseOutput<T>(schema: z.ZodType<T>, value: unknown, fault: (why: string) => Error): T {
  if (tooDeep(value)) throw fault("it nests deeper than 100 levels");
  // These schemas are used for every reply, so code that is generated for them pays.
  const result = compiled(schema).safeParse(value, { error: wording });
  if (result.success) return result.data as T;
  throw fault(describeIssues(flatten(result.error.issues, []).slice(0, 5)).join("; "));
}

/** The value as the schema reads it, or a SpecError. With a source, each problem starts with its `file:line`. */
export function parseWith<T>(
  schema: z.ZodType<T>,
  value: unknown,
  source?: { file: string; lineOf?(path: Path): number | undefined },
): T {
  const issues: Issue[] = [];
  const parsed = validate(schema, value, issues);
  if (issues.length) throw new SpecError(describeIssues(issues, source?.file, source?.lineOf));
  return parsed as T;
}

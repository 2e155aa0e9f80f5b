import * as z from "zod";
import type { Check } from "../../core/types.ts";
import { fail, parse, type Place, under } from "../../formats/place.ts";
import { memoize } from "../../lib/collections.ts";
import { isTable, type Table, toJson, withoutUndefined } from "../../lib/json.ts";
import { closest } from "../../lib/suggest.ts";
import { clip, quote } from "../../lib/text.ts";
import { text } from "../../lib/validate.ts";
import { keepText, textAt } from "../../lib/yaml/index.ts";

// Each value validator: the argument it takes, and the check that it stands for.

interface Validator {
  argument: z.ZodType;
  /** Its argument is text, so `01234` and `no` stay as they were typed. */
  typed?: boolean;
  /** The keys that its long form takes beside `value`, `transform` and `negate`. */
  extras?: z.ZodRawShape;
  check(argument: any, given: Given): Check;
}

interface Given extends Table {
  negate?: boolean;
  /** The argument, or each item of it, as it reads where the value is text. */
  texts(each: boolean): string[];
}

const phrase = z.unknown().refine((item) => item !== "" && item !== null, "is in every text; write what to look for");
const phrases = z.array(phrase).min(1);

/** Python compares whatever it is given with text by its spelling. Text needs no such help. */
const spelled = (items: unknown[], as_text: string[]): Check =>
  items.every((item) => typeof item === "string") ? {} : { as_text, loose: true };

/** "None of them" has a test of its own, whose reason names what was found. */
const containing = (key: string, argument: z.ZodType, none: boolean): Validator => ({
  argument,
  check(given, { negate, texts }) {
    const items = Array.isArray(given) ? given : [given];
    return {
      ...(negate && none ? { not_contains: items, negate: false } : { [key]: items }),
      ...spelled(items, texts(true)),
    };
  },
});

const textual = (key: string): Validator => ({
  argument: z.string().min(1),
  typed: true,
  check: (it) => ({ [key]: it }),
});
const sized = (key: string): Validator => ({ argument: z.int().min(0), check: (it) => ({ [key]: it }) });
const ordered = (key: string): Validator => ({
  argument: z.union([z.number(), z.bigint(), text]),
  check: (it) => ({ [key]: it, loose: true }),
});
const flag = (check: (yes: boolean) => Check): Validator => ({
  argument: z.boolean().nullable(),
  check: (it) => check(it ?? true),
});

/** In Python a boolean is a number too, and a Pydantic object is no dict. */
// oxfmt-ignore
const TYPES: Table = {
  string: "string", str: "string", int: ["integer", "boolean"], integer: ["integer", "boolean"], float: "float",
  number: ["number", "boolean"], bool: "boolean", boolean: "boolean", list: "array", array: "array",
  dict: "dict", object: "dict", none: "null", null: "null",
};

/** Timbal writes `provider/model`. The judge sees only the value. */
const judgeOf = ({ model }: Given): Check => ({ sees: [], model: (model as string)?.replace(/^([\w-]+)\//, "$1:") });

const judged = (mode: string): Validator => ({
  argument: text,
  typed: true,
  extras: { model: text, system_prompt: text },
  check: (judge, given) => ({ judge, mode, system: given.system_prompt, ...judgeOf(given) }),
});

/** The bullet and numbered lines of Markdown, each with the indented lines that carry it on; or its one plain line. */
function criteriaIn(markdown: string): string[] {
  const bullets = [
    ...markdown.matchAll(/^[ \t]*(?:[-*+]|\d+[.)])[ \t]+(\S.*(?:\n[ \t]+(?!(?:[-*+]|\d+[.)])\s)\S.*)*)/gm),
  ];
  if (bullets.length) return bullets.map(([, criterion]) => criterion!.trim().replace(/\n\s+/g, " "));
  return markdown.trim().includes("\n") ? [] : [markdown.trim()];
}

const criterion = z
  .strictObject({ criterion: text, name: text.nullish(), weight: z.number().positive().optional() })
  .transform(({ criterion, name, weight }) => ({ text: criterion, name: name ?? undefined, weight }));

const VALIDATORS: Record<string, Validator> = {
  "eq!": { argument: z.unknown(), check: (equals, { texts }) => ({ equals, ...spelled([equals], texts(false)) }) },
  "contains!": containing(
    "contains",
    z.preprocess((it) => (Array.isArray(it) ? it : [it]), phrases),
    true,
  ),
  "contains_all!": containing("contains", phrases, false),
  "contains_any!": containing("contains_any", phrases, true),
  "starts_with!": textual("starts_with"),
  "ends_with!": textual("ends_with"),
  "pattern!": textual("matches"),
  "type!": {
    argument: z.preprocess(
      (name) => (typeof name === "string" ? name.toLowerCase() : name),
      z.string({ error: "name a type, and put 'null' in quotes" }).pipe(z.enum(Object.keys(TYPES))),
    ),
    check: (name) => ({ type: TYPES[name] }),
  },
  "length!": sized("length"),
  "min_length!": sized("min_length"),
  "max_length!": sized("max_length"),
  "lt!": ordered("lt"),
  "lte!": ordered("lte"),
  "gt!": ordered("gt"),
  "gte!": ordered("gte"),
  "not_null!": flag((yes) => ({ null: !yes })),
  "json!": flag((json) => ({ json, loose: true })),
  "email!": flag((email) => ({ email })),
  "prompt!": judged("statement"),
  "semantic!": judged("meaning"),
  "language!": judged("language"),
  "rubric!": {
    argument: z.preprocess(
      (given) => (typeof given === "string" ? criteriaIn(given) : given),
      z.array(z.union([text, criterion])).min(1, "has no criteria; give a list, or start each line with a dash"),
    ),
    extras: { criteria: z.unknown(), model: text, context: text, pass_threshold: z.number().positive().max(1) },
    check: (rubric, given) => ({
      rubric,
      separate: true,
      threshold: given.pass_threshold,
      context: given.context,
      ...judgeOf(given),
    }),
  },
};

const NEGATED = new Map([
  ["ne!", "eq!"],
  ..."contains contains_all contains_any starts_with ends_with pattern type semantic language"
    .split(" ")
    .map((name) => [`not_${name}!`, `${name}!`] as const),
]);

export const VALIDATOR_NAMES: string[] = [...Object.keys(VALIDATORS), ...NEGATED.keys(), "seq!", "parallel!"];

const transform = z.enum(["lowercase", "uppercase", "trim", "collapse_whitespace"]);
const options = {
  value: z.unknown(),
  transform: z.union([transform, z.array(transform)]).nullable(),
  negate: z.boolean(),
};
const longForm = memoize((validator: Validator): z.ZodType<Table> =>
  z.strictObject({ ...options, ...validator.extras }).partial(),
);

/** A value in Python's notation: `True`, `None`, `['a', 1]`. */
function inPython(value: unknown): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(inPython).join(", ")}]`;
  if (typeof value !== "object") return quote(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${quote(key)}: ${inPython(item)}`)
    .join(", ")}}`;
}

/** As it was typed, but for `true`, which Python spells `True`, and data, which it writes in its own notation. */
function spelling(holder: object, key: string | number): string {
  const typed = textAt(holder, key);
  const value = (holder as Table)[key];
  return typed === undefined || (typeof value === "boolean" && /^[tf]/i.test(typed)) ? inPython(value) : typed;
}

function shown(holder: object, key: string | number): string {
  const value = (holder as Table)[key];
  if (typeof value === "string") return `"${clip(value, 30)}"`;
  if (!Array.isArray(value)) return isTable(value) ? "{...}" : (textAt(holder, key) ?? toJson(value));
  return value.length > 3 ? `[${value.length} items]` : `[${value.map((_, at) => shown(value, at)).join(", ")}]`;
}

/** The check that `tree[key]` stands for, named as the report shows it, less its path. */
export function validatorAt(tree: Table, key: string, at: Place): Check | undefined {
  const base = NEGATED.get(key) ?? key;
  const validator = VALIDATORS[base];
  if (!validator) {
    const meant = key === "not_eq!" ? "ne!" : closest(key, VALIDATOR_NAMES);
    const cure = meant ? `did you mean ${quote(meant)}?` : `use one of: ${VALIDATOR_NAMES.join(", ")}`;
    return fail(at, key === "any!" ? "is a step; put it in a seq!" : `unknown validator; ${cure}`);
  }
  const given = tree[key];
  const inner =
    isTable(given) && (base === "rubric!" && "criteria" in given ? "criteria" : "value" in given && "value");
  const [holder, slot] = inner ? [given as Table, inner] : [tree, key];
  const long = inner ? parse(longForm(validator), given, at) : {};
  if (validator.typed) keepText(holder, slot);
  const raw = holder[slot];
  const argument = parse(validator.argument, raw, inner ? under(at, inner) : at);
  if (!long || argument === undefined) return undefined;

  const negate = (long.negate as boolean | undefined) ?? NEGATED.has(key);
  const texts = (each: boolean): string[] =>
    each && Array.isArray(raw) ? raw.map((_, item) => spelling(raw, item)) : [spelling(holder, slot)];
  const transforms = [long.transform ?? []].flat();
  const title = negate ? ([...NEGATED].find(([, plain]) => plain === base)?.[0] ?? `not ${base}`) : base;
  const value = raw === null && base !== "eq!" ? "" : ` (${shown(holder, slot)})`;
  const check = {
    name: `${title}${value}${transforms.length ? ` ⤳ ${transforms.join(" → ")}` : ""}`,
    transform: transforms.length ? transforms : undefined,
    negate,
    ...validator.check(argument, { ...long, negate, texts }),
  };
  return withoutUndefined({ ...check, negate: check.negate || undefined });
}

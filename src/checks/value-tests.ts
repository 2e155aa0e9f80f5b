import { distance } from "fastest-levenshtein";
import { asText, equal, isTable } from "../lib/json.ts";
import { compilePattern } from "../lib/regex/index.ts";
import { count, excerpt, quote } from "../lib/text.ts";
import { jsonIn } from "./json-text.ts";
import { transformed } from "./look.ts";
import { dayOf, hasWords, isEmail, numberOf, timeOf } from "./scalars.ts";
import { shown } from "./show.ts";
import { itemsOf, type TestKey, type ValueCheck } from "./value-schema.ts";

/** A value under test. */
export interface Seen {
  check: ValueCheck;
  /** After the check's own transforms. */
  value: unknown;
  /** How both sides are prepared for comparing, and the value so prepared. */
  compare: ValueCheck["transform"];
  compared: unknown;
  /** It is the whole answer, so where data is expected it is read as JSON. */
  answer: boolean;
  tag?: string;
}

/** Nothing where it holds; else why not. `unfit`: the test does not apply to such a value, so it fails negated too. */
export type Outcome = string | { unfit: string } | undefined | false;
type Test = (wanted: any, seen: Seen) => Outcome;

const got = ({ value, answer }: Seen): string => (answer ? excerpt(value as string) : shown(value));
const unfit = (what: string, seen: Seen): Outcome => ({ unfit: `expected ${what}, got ${got(seen)}` });

/** With `loose`, as in Python, true is 1 and false is 0 at any depth. */
function loosened(value: unknown, check: ValueCheck): unknown {
  if (!check.loose) return value;
  if (typeof value !== "object" || !value) return typeof value === "boolean" ? +value : value;
  if (Array.isArray(value)) return value.map((item) => loosened(item, check));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, loosened(item, check)]));
}

function same(wanted: unknown, { value, compared, compare, answer, check }: Seen): boolean {
  if (answer && typeof wanted !== "string")
    return jsonIn(value as string, check.parse).some((each) => equal(loosened(each, check), loosened(wanted, check)));
  return equal(loosened(transformed(wanted, compare), check), loosened(compared, check));
}

/** A test of containment: a phrase in a text, an item in a list, a key in a table. */
const holding =
  (judge: (items: unknown[], has: (item: unknown) => boolean) => Outcome): Test =>
  (wanted, seen) => {
    const { compared, compare, check } = seen;
    if (typeof compared === "string") {
      return judge(check.as_text ?? itemsOf(wanted), (item) => {
        const phrase = transformed(asText(item), compare) as string;
        return check.whole_words ? hasWords(compared, phrase) : compared.includes(phrase);
      });
    }
    const members = Array.isArray(compared) ? compared : isTable(compared) && Object.keys(compared);
    if (!members) return unfit("text, a list or a table", seen);
    const prepared = (item: unknown): unknown => loosened(transformed(item, compare), check);
    return judge(itemsOf(wanted), (item) => members.some((each) => equal(prepared(each), prepared(item))));
  };

const edge =
  (verb: string, method: "startsWith" | "endsWith"): Test =>
  (wanted, seen) => {
    if (typeof seen.compared !== "string") return unfit("text", seen);
    const phrase = transformed(wanted, seen.compare) as string;
    return !seen.compared[method](phrase) && `does not ${verb} with ${shown(wanted)}`;
  };

const ordered =
  (words: string, holds: (a: any, b: any) => boolean): Test =>
  (bound, seen) => {
    const limit = timeOf(bound);
    let pair: unknown[];
    if (limit && (!seen.check.loose || timeOf(seen.value))) {
      const time = timeOf(seen.value);
      if (time?.zoned !== limit.zoned) return unfit(`an ISO time ${limit.zoned ? "with a" : "with no"} zone`, seen);
      pair = [time.ms, limit.ms];
    } else if (typeof bound === "string") {
      if (typeof seen.value === "number")
        return { unfit: `the bound ${shown(bound)} is text, but ${got(seen)} is a number; write a bare number` };
      if (typeof seen.value !== "string") return unfit("text", seen);
      // UTF-8 sorts by code point, and JavaScript's own strings do not.
      pair = [Buffer.compare(Buffer.from(seen.value), Buffer.from(bound)), 0];
    } else pair = [numberOf(loosened(seen.value, seen.check)), bound];
    if (pair[0] === undefined) return unfit("a number", seen);
    return !holds(pair[0], pair[1]) && `expected ${words} ${shown(bound)}, got ${got(seen)}`;
  };

const occurrences = (text: string, pattern: RegExp): number => {
  let found = 0;
  while (pattern.test(text)) found++;
  return found;
};

const sized =
  (words: string, holds: (size: number, wanted: number) => boolean, unit?: "word"): Test =>
  (wanted, seen) => {
    const { value } = seen;
    let size: number;
    if (typeof value === "string")
      size = unit ? occurrences(value, /\S+/g) : value.length - occurrences(value, /[\u{10000}-\u{10ffff}]/gu);
    else if (!unit && (Array.isArray(value) || isTable(value))) size = Object.keys(value).length;
    else return unfit(unit ? "text" : "text, a list or a table", seen);
    const noun = unit ?? (typeof value === "string" ? "character" : "item");
    return !holds(size, wanted) && `expected ${words}${count(wanted, noun)}, got ${size}`;
  };

const exactly = (a: number, b: number): boolean => a === b;
const atLeast = (a: number, b: number): boolean => a >= b;
const atMost = (a: number, b: number): boolean => a <= b;

function typesOf(value: unknown, tag?: string): string[] {
  if (typeof value === "bigint" || (Number.isInteger(value) && tag !== "float")) return ["integer", "number"];
  if (typeof value === "number" || tag === "float") return ["float", "number"];
  if (isTable(value)) return tag === "model" ? ["object"] : ["object", "dict"];
  return [value === null ? "null" : Array.isArray(value) ? "array" : typeof value];
}

const whether = (wanted: boolean, is: boolean, what: string, seen: Seen): Outcome =>
  wanted !== is && `expected ${wanted ? what : `anything but ${what}`}, got ${got(seen)}`;

export const TESTS: Record<Exclude<TestKey, "schema">, Test> = {
  exists: (wanted, seen) => !wanted && `should not exist, but is ${got(seen)}`,
  null: (wanted, seen) => whether(wanted, seen.value === null, "null", seen),
  type(wanted, { value, tag, answer, check }) {
    const readings = answer ? [...jsonIn(value as string, check.parse), value] : [value];
    const types = readings.flatMap((each) => typesOf(each, tag));
    const names = itemsOf(wanted) as string[];
    return !names.some((name) => types.includes(name)) && `expected type ${names.join(" or ")}, got ${types[0]}`;
  },
  equals(given, seen) {
    const wanted = (typeof seen.value === "string" ? seen.check.as_text?.[0] : undefined) ?? given;
    return !same(wanted, seen) && `expected ${shown(wanted)}, got ${got(seen)}`;
  },
  one_of: (wanted: unknown[], seen) =>
    !wanted.some((each) => same(each, seen)) && `expected one of ${shown(wanted)}, got ${got(seen)}`,
  contains: holding((items, has) => items.flatMap((item) => (has(item) ? [] : `missing ${quote(item)}`)).join("; ")),
  contains_any: holding((items, has) => !items.some(has) && `missing all of ${shown(items)}`),
  not_contains: holding((items, has) => items.flatMap((item) => (has(item) ? `says ${quote(item)}` : [])).join("; ")),
  starts_with: edge("start", "startsWith"),
  ends_with: edge("end", "endsWith"),
  matches(source, seen) {
    if (typeof seen.value !== "string") return unfit("text", seen);
    return !compilePattern(source, seen.check).test(seen.value) && `does not match ${quote(source)}`;
  },
  lt: ordered("less than", (a, b) => a < b),
  lte: ordered("at most", atMost),
  gt: ordered("more than", (a, b) => a > b),
  gte: ordered("at least", atLeast),
  near(wanted, seen) {
    const [actual, { tolerance = 0, relative }] = [numberOf(seen.value, true), seen.check];
    if (actual === undefined) return unfit("a number", seen);
    const room = relative && wanted ? tolerance * Math.abs(wanted) : tolerance;
    // In floats, 1.1 - 1 is a little over 0.1.
    const slack = room && 4 * Number.EPSILON * (Math.abs(wanted) + room);
    const far = Math.abs(Number(actual) - wanted) > room + slack;
    return far && `expected ${wanted} ± ${+room.toPrecision(12)}, got ${got(seen)}`;
  },
  date(wanted, seen) {
    const day = dayOf(seen.value, seen.check.day_first);
    if (!day) return unfit("a date", seen);
    return day !== dayOf(wanted, seen.check.day_first) && `expected the date ${shown(wanted)}, got ${got(seen)}`;
  },
  length: sized("", exactly),
  min_length: sized("at least ", atLeast),
  max_length: sized("at most ", atMost),
  words: sized("", exactly, "word"),
  min_words: sized("at least ", atLeast, "word"),
  max_words: sized("at most ", atMost, "word"),
  similar_to(wanted, seen) {
    const [{ compared }, other, limit] = [seen, transformed(wanted, seen.compare) as string, seen.check.max_edits!];
    if (typeof compared !== "string") return unfit("text", seen);
    const far = Math.abs(compared.length - other.length) > limit || distance(compared, other) > limit;
    return far && `expected within ${count(limit, "edit")} of ${shown(wanted)}, got ${got(seen)}`;
  },
  email: (wanted, seen) => whether(wanted, isEmail(seen.value), "an email address", seen),
  json(wanted, seen) {
    const { value, check } = seen;
    const text = typeof value === "string" && (check.loose ? value.replace(/\b(NaN|Infinity)\b/g, "0") : value);
    return whether(wanted, text !== false && jsonIn(text, check.parse).length > 0, "JSON", seen);
  },
};

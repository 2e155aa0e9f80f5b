import { distance } from "fastest-levenshtein";
import { asText, equal, isTable, mapStrings, type Table } from "../lib/json.ts";
import { compilePattern } from "../lib/regex/index.ts";
import { count, excerpt, plain, quote } from "../lib/text.ts";
import { daysOf, timeOf } from "./dates.ts";
import { type Comparators, extensions, type Reading, readingOf } from "./extensions.ts";
import { jsonIn } from "./json-text.ts";
import { withoutMarkup } from "./markup.ts";
import { numberOf } from "./numbers.ts";
import { forMatching, phraseFinder, type Place, type Prepared } from "./phrases.ts";
import { shown } from "./show.ts";
import { NoVerdict } from "./types.ts";
import { itemsOf, type TestKey, type ValueCheck } from "./value-schema.ts";
import { countWords } from "./words.ts";

interface Seen extends Reading, Prepared {
  compare: Comparators;
  /** The check fails if the test finds what it looks for. */
  forbidden: boolean;
}

/** Nothing where it holds; else why not. `unfit`: the test does not apply to such a value, so it fails negated too. */
export type Outcome = string | { unfit: string } | undefined | false;
type Test = (wanted: any, seen: Seen) => Outcome;

const got = ({ value, answer }: Seen): string => (answer ? excerpt(value as string) : shown(value));
const unfit = (what: string, seen: Seen): Outcome => ({ unfit: `expected ${what}, got ${got(seen)}` });

function same(wanted: unknown, { value, prepare, compare, answer, check }: Seen): boolean {
  if (answer && typeof wanted !== "string")
    return jsonIn(value as string, check.parse).some((each) => compare.equal(each, wanted));
  return compare.equal(prepare(wanted), prepare(value));
}

/** An answer that holds no JSON cannot be told to differ from data: `5.` may well mean 5. */
function equalsAny(wanted: unknown[], what: () => string, seen: Seen): Outcome {
  if (wanted.some((each) => same(each, seen))) return undefined;
  const asData = seen.answer && wanted.every((each) => typeof each !== "string");
  const unread = asData && !jsonIn(seen.value as string, seen.check.parse).length;
  return unread ? unfit(what(), seen) : `expected ${what()}, got ${got(seen)}`;
}

/** The texts at any depth of some data. A list's own items that are one word, as tags and ids are, are not prose. */
function proseIn(data: object): string[] {
  const texts: string[] = [];
  const isWord = (item: unknown): boolean => typeof item === "string" && !/\s/.test(item);
  mapStrings(Array.isArray(data) ? data.filter((item) => !isWord(item)) : data, (text) => (texts.push(text), text));
  return texts;
}

/** A forbidden phrase that is no key or item, but is in a text further in, may or may not be what the author meant. */
function refuseHidden(items: unknown[], seen: Seen): void {
  const finders = proseIn(seen.value as object).map((value) => phraseFinder({ ...seen, value }, "includes"));
  const hidden = items.find((item) => typeof item === "string" && finders.some((has) => has(item)));
  if (hidden === undefined) return;
  const [what, cure] = Array.isArray(seen.value)
    ? ["an item of the list", "negate `equals` on [all] to forbid an item"]
    : ["a key of the table", "use exists = false to forbid a key"];
  const reason = `${quote(hidden)} is not ${what}, but is in a text inside it; set transform = "text" to search all of it, or ${cure}`;
  throw new NoVerdict(reason, { code: "unknown", error: "check" });
}

/** A test of containment: a phrase in a text, an item in a list, a key in a table. */
const holding =
  (judge: (items: unknown[], has: (item: unknown) => boolean) => Outcome): Test =>
  (wanted, seen) => {
    const { value, prepare, compare } = seen;
    if (typeof value === "string") {
      const has = phraseFinder(seen, "includes");
      return judge(itemsOf(wanted), (item) => has(asText(item)));
    }
    const members = Array.isArray(value) ? value : isTable(value) && Object.keys(value);
    if (!members) return unfit("text, a list or a table", seen);
    const isMember = (item: unknown): boolean => members.some((each) => compare.equal(prepare(each), prepare(item)));
    if (seen.forbidden && !itemsOf(wanted).some(isMember)) refuseHidden(itemsOf(wanted), seen);
    return judge(itemsOf(wanted), isMember);
  };

const edge =
  (verb: string, place: Place): Test =>
  (wanted, seen) => {
    if (typeof seen.value !== "string") return unfit("text", seen);
    return !phraseFinder(seen, place)(wanted) && `does not ${verb} with ${shown(wanted)}`;
  };

const ordered =
  (words: string, holds: (a: any, b: any) => boolean): Test =>
  (bound, seen) => {
    const limit = timeOf(bound);
    let pair: unknown[];
    if (limit && (seen.compare.strict_times || timeOf(seen.value))) {
      const time = timeOf(seen.value);
      if (time?.zoned !== limit.zoned) return unfit(`an ISO time ${limit.zoned ? "with a" : "with no"} zone`, seen);
      pair = [time.ms, limit.ms];
    } else if (typeof bound === "string") {
      if (typeof seen.value === "number")
        return { unfit: `the bound ${shown(bound)} is text, but ${got(seen)} is a number; write a bare number` };
      if (typeof seen.value !== "string") return unfit("text", seen);
      // UTF-8 sorts by code point, and JavaScript's own strings do not.
      pair = [Buffer.compare(Buffer.from(seen.value), Buffer.from(bound)), 0];
    } else pair = [seen.answer ? numberOf(seen.value, true) : seen.compare.number(seen.value), bound];
    if (pair[0] === undefined) return unfit("a number", seen);
    return !holds(pair[0], pair[1]) && `expected ${words} ${shown(bound)}, got ${got(seen)}`;
  };

/** In code points. An accent counts with its letter, however it is encoded, unless the check has its own transform. */
function lengthOf(text: string, { transform }: ValueCheck): number {
  const composed = transform ? text : text.normalize();
  return composed.length - (composed.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
}

const sized =
  (words: string, holds: (size: number, wanted: number) => boolean, unit?: "word"): Test =>
  (wanted, seen) => {
    const { value } = seen;
    let size: number;
    if (typeof value === "string") size = unit ? countWords(plain(value)) : lengthOf(value, seen.check);
    else if (!unit && (Array.isArray(value) || isTable(value))) size = Object.keys(value).length;
    else return unfit(unit ? "text" : "text, a list or a table", seen);
    const noun = unit ?? (typeof value === "string" ? "character" : "item");
    return !holds(size, wanted) && `expected ${words}${count(wanted, noun)}, got ${size}`;
  };

const exactly = (a: number, b: number): boolean => a === b;
const atLeast = (a: number, b: number): boolean => a >= b;
const atMost = (a: number, b: number): boolean => a <= b;

function typesOf(value: unknown): string[] {
  if (typeof value === "bigint" || Number.isInteger(value)) return ["integer", "number"];
  if (typeof value === "number") return ["float", "number"];
  return [value === null ? "null" : Array.isArray(value) ? "array" : typeof value];
}

const whether = (wanted: boolean, is: boolean, what: string, seen: Seen): Outcome =>
  wanted !== is && `expected ${wanted ? what : `anything but ${what}`}, got ${got(seen)}`;

let schemas: typeof import("./schema-validator.ts") | undefined;

/** The validator is heavy, so it is loaded only for a check that has a schema. */
export const loadValidator = async (): Promise<unknown> => (schemas ??= await import("./schema-validator.ts"));

/** Text is held to a schema as the JSON in it, unless the schema is of text and it is not the whole answer. */
function fitsSchema(schema: Table, { check, value, answer }: Seen): Outcome {
  const parsed = typeof value === "string" && (answer || ![schema.type].flat().includes("string"));
  const faults = (parsed ? jsonIn(value, check.parse) : [value]).map((each) => schemas!.schemaFault(schema, each));
  if (faults.length) return faults.every(Boolean) && faults[0];
  // Prose meets no schema, but JSON that is broken or among prose may.
  const reason = `expected JSON, got ${shown(value)}`;
  return /[[{]/.test(value as string) ? { unfit: reason } : reason;
}

export const TESTS: Record<TestKey, Test> = {
  exists: (wanted, seen) => !wanted && `should not exist, but is ${got(seen)}`,
  null: (wanted, seen) => whether(wanted, seen.value === null, "null", seen),
  type(wanted, { value, types: given, answer, check }) {
    const readings: Reading[] = answer
      ? [...jsonIn(value as string, check.parse).map((json) => readingOf(json)), { value }]
      : [{ value, types: given }];
    const types = readings.flatMap((each) => each.types ?? typesOf(each.value));
    const names = itemsOf(wanted) as string[];
    return !names.some((name) => types.includes(name)) && `expected type ${names.join(" or ")}, got ${types[0]}`;
  },
  equals: (wanted, seen) => equalsAny([wanted], () => shown(wanted), seen),
  one_of: (wanted, seen) => equalsAny(wanted, () => `one of ${shown(wanted)}`, seen),
  contains: holding((items, has) => items.flatMap((item) => (has(item) ? [] : `missing ${quote(item)}`)).join("; ")),
  contains_any: holding((items, has) => !items.some(has) && `missing all of ${shown(items)}`),
  not_contains: holding((items, has) => items.flatMap((item) => (has(item) ? `says ${quote(item)}` : [])).join("; ")),
  starts_with: edge("start", "startsWith"),
  ends_with: edge("end", "endsWith"),
  matches(source, seen) {
    if (typeof seen.value !== "string") return unfit("text", seen);
    const { value, check } = seen;
    function finds(said: string): boolean {
      const [pattern, text] = check.transform ? [source, said] : forMatching(source, said);
      return compilePattern(pattern, check).test(text);
    }
    if (finds(value)) return undefined;
    // A pattern with an anchor or a negation may be there to rule markup out, so it sees only what was written.
    const read = check.transform || /[$^]|\(\?<?!|\\[AZz]/.test(source) ? value : withoutMarkup(value);
    return (read === value || !finds(read)) && `does not match ${quote(source)}`;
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
    const days = daysOf(seen.value, seen.check.day_first);
    if (!days.length) return unfit("a date", seen);
    if (!days.includes(daysOf(wanted, seen.check.day_first)[0]!))
      return `expected the date ${shown(wanted)}, got ${got(seen)}`;
    if (days.length === 1) return undefined;
    const reason = `${got(seen)} is ${days.join(" or ")}; set day_first to true or false`;
    throw new NoVerdict(reason, { code: "unknown", error: "check" });
  },
  length: sized("", exactly),
  min_length: sized("at least ", atLeast),
  max_length: sized("at most ", atMost),
  words: sized("", exactly, "word"),
  min_words: sized("at least ", atLeast, "word"),
  max_words: sized("at most ", atMost, "word"),
  similar_to(wanted, seen) {
    const [compared, other, limit] = [seen.prepare(seen.value), seen.prepare(wanted) as string, seen.check.max_edits!];
    if (typeof compared !== "string") return unfit("text", seen);
    const far = Math.abs(compared.length - other.length) > limit || distance(compared, other) > limit;
    return far && `expected within ${count(limit, "edit")} of ${shown(wanted)}, got ${got(seen)}`;
  },
  schema: fitsSchema,
  email: (wanted, seen) => whether(wanted, isEmail(seen.value), "an email address", seen),
  json: (wanted, seen) =>
    whether(wanted, typeof seen.value === "string" && seen.compare.isJson(seen.value), "JSON", seen),
};

/** How a check compares: our own way, unless an extension knows one of its keys. */
export function comparatorsOf(check: ValueCheck): Comparators {
  const shared: Comparators = {
    sought: (_, given) => given,
    equal,
    number: numberOf,
    strict_times: true,
    isJson: (text) => jsonIn(text, check.parse).length > 0,
  };
  return extensions.reduce((sofar, { comparators }) => comparators?.(check, sofar) ?? sofar, shared);
}
const ATOM = "[\\p{L}\\p{N}!#$%&'*+/=?^_`{|}~-]+";
const LABEL = "[\\p{L}\\p{N}](?:[\\p{L}\\p{N}-]{0,61}[\\p{L}\\p{N}])?";
const ADDRESS = new RegExp(`^${ATOM}(?:\\.${ATOM})*@(?:${LABEL}\\.)+${LABEL}(?<=\\p{L})$`, "u");

/** By syntax alone: `a@b.co`, or `Name <a@b.co>`. */
function isEmail(value: unknown): boolean {
  if (typeof value !== "string" || value.length > 2048) return false;
  const address = /^[^<>]*<([^<>]+)>$/.exec(value.trim())?.[1] ?? value;
  return address.trim().length <= 254 && ADDRESS.test(address.trim());
}

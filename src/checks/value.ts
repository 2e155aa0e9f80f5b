import { mustSpeak, onlyText, wholeAnswer } from "./answer.ts";
import { comparatorsOf } from "./comparators.ts";
import { defineCheck } from "./define.ts";
import { jsonIn } from "./json-text.ts";
import { decide, defaultPath, endsOf, lost, readsCalls, transformed } from "./look.ts";
import { follow, type Leaf, type Nowhere, parsePath } from "./path.ts";
import { type Prepare, preparer } from "./prepare.ts";
import { brief, shown } from "./show.ts";
import { NOT_STORED } from "./trial.ts";
import type { Finding, Subject } from "./types.ts";
import { valueIssues } from "./value-issues.ts";
import { isSpeech, PHRASE_TESTS, type TestKey, testsOf, type ValueCheck, valueSchema } from "./value-schema.ts";
import { type Outcome, type Seen, TESTS } from "./value-tests.ts";

let schemas: typeof import("./schema-validator.ts") | undefined;

/** Text is held to a schema as the JSON in it, unless the schema is of text and it is not the whole answer. */
function fitsSchema({ check, value, answer }: Seen): Outcome {
  const parsed = typeof value === "string" && (answer || ![check.schema!.type].flat().includes("string"));
  const faults = (parsed ? jsonIn(value, check.parse) : [value]).map((each) =>
    schemas!.schemaFault(check.schema!, each),
  );
  if (faults.length) return faults.every(Boolean) && faults[0];
  // Prose meets no schema, but JSON that is broken or among prose may.
  const reason = `expected JSON, got ${shown(value)}`;
  return /[[{]/.test(value as string) ? { unfit: reason } : reason;
}

/** The tests of prose, which see all that the assistant said. The others take the answer as one value: its last. */
const PROSE_TESTS: TestKey[] = [
  ...PHRASE_TESTS,
  "matches",
  "words",
  "min_words",
  "max_words",
  "length",
  "min_length",
  "max_length",
];

/** The tests whose reasons say more than the check's name and the value do. */
const TELLING: TestKey[] = ["contains", "contains_any", "not_contains", "schema", "exists"];

/** The part of the answer that a test is about. */
function answerFor(key: TestKey, check: ValueCheck, { reply }: Subject): string {
  if (check.on !== undefined) return PROSE_TESTS.includes(key) ? wholeAnswer(reply) : reply.text;
  if (PROSE_TESTS.includes(key)) return wholeAnswer(reply, onlyText);
  const isEquality = key === "equals" || key === "one_of" || key === "similar_to";
  return isEquality && [check[key]].flat(key === "one_of" ? 1 : 0).some(isProse) ? onlyText(reply) : reply.text;
}

/** Text that is compared as JSON, such as `{"a":1}`, is meant for the data as a whole. */
const isProse = (wanted: unknown): boolean => typeof wanted === "string" && !/^\s*[[{]/.test(wanted);

/** Paths that plainly lead to the answer. Where it is blank, it must not pass for saying nothing wrong. */
const ANSWER_PATH = /^answer$|^(answer|output)\.(answer|output|reply|response)$/;

type Negatable = ValueCheck & { negate?: boolean };

function test(check: Negatable, keys: TestKey[], on: string, end: Leaf | Nowhere, subject: Subject): Finding {
  if ("missing" in end) {
    if (check.optional) return { score: 1, reason: end.missing, code: "optional" };
    if (check.exists === undefined || !end.last) return lost(end);
    return check.exists
      ? { score: 0, reason: end.missing, code: keys.length > 1 ? "missing" : undefined }
      : { score: 1 };
  }
  if (end.span !== undefined && keys.some((key) => key !== "exists"))
    return { score: 0, reason: `${end.path} is a span; look at its input, output, elapsed or usage`, code: "missing" };

  const [answer, compare] = [isSpeech(on), comparatorsOf(check)];
  const faults: [key: TestKey, fault: Exclude<Outcome, false | undefined>, value: unknown][] = [];
  // A long answer is folded once, however many tests and phrases there are.
  let ready: { raw: unknown; prepare: Prepare; value: unknown } | undefined;
  for (const key of keys) {
    const raw = on === "answer" ? answerFor(key, check, subject) : end.value;
    if (
      typeof raw === "string" &&
      !raw.trim() &&
      (on === "answer" || key === "not_contains" || check.negate) &&
      mustSpeak(subject) &&
      ANSWER_PATH.test(on)
    )
      return { score: 0, reason: `${on} is blank`, code: "missing" };
    const [value, prepare] = [transformed(raw, check.transform), preparer(check, on, key)];
    function prepared(): unknown {
      if (!ready || ready.raw !== raw || ready.prepare !== prepare) ready = { raw, prepare, value: prepare(raw) };
      return ready.value;
    }
    const seen = { check, value, types: value === raw ? end.types : undefined, prepare, prepared, compare, answer };
    const fault = key === "schema" ? fitsSchema(seen) : TESTS[key](compare.sought(key, check[key], value), seen);
    if (fault) faults.push([key, fault, raw]);
  }
  if (!faults.length) return { score: 1, actual: brief(end.value) };

  const reason = [...new Set(faults.map(([, fault]) => (typeof fault === "string" ? fault : fault.unfit)))].join("; ");
  const unfit = faults.some(([, fault]) => typeof fault !== "string");
  const telling = end.path.includes("[") || faults.some(([key]) => TELLING.includes(key));
  const code = unfit ? "missing" : telling ? undefined : "mismatch";
  return { score: 0, reason: answer ? reason : `${end.path}: ${reason}`, actual: brief(faults[0]![2]), code };
}

/** The tests by which a check forbids some words. */
function forbidding(keys: TestKey[], negate?: boolean): TestKey[] {
  if (!negate) return keys.filter((key) => key === "not_contains");
  return keys.every((key) => key === "matches" || (key !== "not_contains" && PHRASE_TESTS.includes(key))) ? keys : [];
}

/** A path into a conversation's replies leads to the last, but what is forbidden must be in none of the others either. */
function earlierFault(check: Negatable, on: string, subject: Subject): Finding | undefined {
  const { turns } = subject.reply;
  if (!turns || subject.span !== undefined || on === "answer") return undefined;
  const [[root], keys] = [parsePath(on), forbidding(testsOf(check), check.negate)];
  if (!keys.length || (root !== "output" && root !== "answer")) return undefined;
  for (const [at, reply] of turns.slice(0, -1).entries()) {
    const turn = { ...subject, reply };
    // A turn that answered in prose has no fields, and all of it was said.
    const isData = jsonIn(reply.text, check.parse).some((value) => typeof value === "object");
    const ends = endsOf(follow(turn, on, check)).filter((end) => "value" in end);
    for (const end of ends.length || isData ? ends : [{ path: "answer", value: reply.text }]) {
      const finding = test(check, keys, on, end, turn);
      if (finding.code !== "missing" && finding.score === +!!check.negate)
        return { ...finding, reason: finding.reason && `turn ${at + 1}: ${finding.reason}` };
    }
  }
  return undefined;
}

export default defineCheck({
  name: "value",
  schema: valueSchema,
  issues: valueIssues,
  needs: ({ on }) => ({ calls: readsCalls(on) }),
  describe(check) {
    const tests = testsOf(check).map((key) => (key === "schema" ? key : `${key} ${shown(check[key])}`));
    return `${check.on ? `${check.on} ` : ""}${tests.join(", ")}`;
  },
  run(check, subject) {
    const keys = testsOf(check);
    // This is what is left of a function once it has been stored.
    if (!keys.length) throw new Error(NOT_STORED);
    const on = check.on ?? defaultPath(subject);
    const found = follow(subject, on, check);
    const finish = (): Finding =>
      earlierFault(check, on, subject) ?? decide(found, (end) => test(check, keys, on, end, subject), check.negate);
    if (!check.schema || schemas) return finish();
    return import("./schema-validator.ts").then((loaded) => ((schemas = loaded), finish()));
  },
});

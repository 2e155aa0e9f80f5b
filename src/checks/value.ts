import { defineCheck } from "./define.ts";
import { jsonIn } from "./json-text.ts";
import { decide, defaultPath, endsOf, lost, readsCalls, skipUnmeasured, transformed } from "./look.ts";
import { follow, type Leaf, type Nowhere } from "./path.ts";
import { brief, shown } from "./show.ts";
import { NOT_STORED } from "./trial.ts";
import type { Finding } from "./types.ts";
import { valueIssues } from "./value-issues.ts";
import { comparedAs, testsOf, type ValueCheck, valueSchema } from "./value-schema.ts";
import { type Outcome, type Seen, TESTS } from "./value-tests.ts";

let schemas: typeof import("./schema-validator.ts") | undefined;

/** Text is held to a schema as the JSON in it, unless the schema is of text and it is not the whole answer. */
function fitsSchema({ check, value, answer }: Seen): Outcome {
  const parsed = typeof value === "string" && (answer || ![check.schema!.type].flat().includes("string"));
  const faults = (parsed ? jsonIn(value, check.parse) : [value]).map((each) =>
    schemas!.schemaFault(check.schema!, each),
  );
  return faults.every(Boolean) && (faults[0] ?? `expected JSON, got ${shown(value)}`);
}

function test(check: ValueCheck, on: string, end: Leaf | Nowhere): Finding {
  if ("missing" in end) {
    if (check.optional) return { score: 1, reason: end.missing, left_out: true };
    if (check.exists === undefined || !end.last) return lost(end);
    return check.exists ? { score: 0, reason: end.missing, absent: testsOf(check).length > 1 } : { score: 1 };
  }
  const keys = testsOf(check);
  if (end.span !== undefined && keys.some((key) => key !== "exists"))
    return { score: 0, reason: `${end.path} is a span; look at its input, output, elapsed or usage`, absent: true };
  const [answer, compare] = [on === "answer", comparedAs(check, on)];
  const value = transformed(end.value, check.transform);
  const compared = check.transform ? value : transformed(value, compare);
  const seen = { check, value, compare, compared, answer, tag: end.tag };
  const faults = keys
    .map((key) => (key === "schema" ? fitsSchema(seen) : TESTS[key](check[key], seen)))
    .filter((fault) => !!fault) as Exclude<Outcome, false | undefined>[];
  const actual = brief(end.value);
  if (!faults.length) return { score: 1, actual };
  const reason = [...new Set(faults.map((fault) => (typeof fault === "string" ? fault : fault.unfit)))].join("; ");
  const absent = faults.some((fault) => typeof fault !== "string");
  return { score: 0, reason: answer ? reason : `${end.path}: ${reason}`, actual, absent };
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
  run(check, subject, context) {
    // This is what is left of a function once it has been stored.
    if (!testsOf(check).length) throw new Error(NOT_STORED);
    const on = check.on ?? defaultPath(subject);
    const found = follow(subject, on, check);
    if (!context.judge && endsOf(found).some((end) => "missing" in end)) skipUnmeasured(on, subject);
    const finish = (): Finding => decide(found, (end) => test(check, on, end), check.negate);
    if (!check.schema || schemas) return finish();
    return import("./schema-validator.ts").then((loaded) => ((schemas = loaded), finish()));
  },
});

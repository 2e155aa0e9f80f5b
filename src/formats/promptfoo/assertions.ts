import { asText, isTable, type Table } from "../../base/json.ts";
import type { Issue } from "../../base/problems.ts";
import { closest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { parseYaml } from "../../base/yaml.ts";
import { readChecks } from "../../checks/read.ts";
import type { Check } from "../../suite/types.ts";
import {
  at,
  dataOf,
  type Found,
  isReference,
  itemsOf,
  loadValue,
  numberOf,
  placeOf,
  refuse,
  strangers,
  textOf,
  Unsupported,
} from "./found.ts";
import { codeCheck } from "./code.ts";
import { attempt, hasNull, type Job, scopeOf } from "./job.ts";
import { addTarget } from "./providers.ts";
import { render } from "./render.ts";
import { TYPES } from "./rows.ts";
import type { Test } from "./tests.ts";

interface Assertion {
  from: Found;
  /** With its files loaded and its variables filled in. */
  value: unknown;
  threshold?: number;
}

const text = ({ value, from }: Assertion): string =>
  typeof value === "object" || value === undefined ? refuse(from, "its value must be text") : asText(value);

/** A list, or text split at the commas that are outside double quotes. */
function phrases(assertion: Assertion): string[] {
  if (Array.isArray(assertion.value)) return assertion.value.map(asText);
  const fields = text(assertion).matchAll(/"((?:[^"\\]|\\.|"")*)"|[^,\s][^,]*/g);
  return Array.from(fields, ([bare, quoted]) => quoted?.replace(/\\(["\\])|"(")/g, "$1$2") ?? bare.trim());
}

function schema({ value, from }: Assertion): Table {
  const given = typeof value === "string" ? parseYaml(value, placeOf(from)).data : value;
  return given ? { schema: given } : {};
}

const limit = ({ threshold, from }: Assertion): number => threshold ?? refuse(from, "needs a threshold");

/** promptfoo names the reasons for stopping as OpenAI's chat API does. */
const STOPS = [
  ["stop", "end_turn", "stop_sequence", "completed"],
  ["length", "max_tokens", "max_output_tokens"],
  ["tool_calls", "function_call", "tool_use"],
  ["content_filter", "refusal"],
];

// promptfoo compares text exactly, where our checks forgive case and spacing unless they are told otherwise.
const exact = { transform: [] };
const lower = { transform: "lowercase" };

const TRANSLATIONS: Record<string, (assertion: Assertion) => Table> = {
  equals: (one) =>
    typeof one.value === "object" ? { equals: one.value, parse: "strict" } : { equals: text(one), ...exact },
  contains: (one) => ({ contains: text(one), ...exact }),
  icontains: (one) => ({ contains: text(one), ...lower }),
  "contains-all": (one) => ({ contains: phrases(one), ...exact }),
  "icontains-all": (one) => ({ contains: phrases(one), ...lower }),
  "contains-any": (one) => ({ contains_any: phrases(one), ...exact }),
  "icontains-any": (one) => ({ contains_any: phrases(one), ...lower }),
  "starts-with": (one) => ({ starts_with: text(one), ...exact }),
  regex: (one) => ({ matches: text(one), dialect: "javascript" }),
  "is-json": (one) => ({ json: true, ...schema(one), parse: "strict" }),
  "contains-json": (one) => ({ type: "object", ...schema(one), parse: "embedded" }),
  latency: (one) => ({ on: "elapsed", lte: limit(one) }),
  cost: (one) => ({ on: "cost", lte: limit(one) }),
  levenshtein: (one) => ({ similar_to: text(one), max_edits: Math.floor(one.threshold ?? 5), ...exact }),
  "word-count": ({ value }) =>
    isTable(value) ? { min_words: value.min || undefined, max_words: value.max } : { words: Number(value) },
  "finish-reason": (one) => {
    const reason = text(one).toLowerCase();
    return { on: "stop_reason", one_of: STOPS.find(([name]) => name === reason) ?? [reason], ...lower };
  },
};

function valueOf(given: Found, test: Test, job: Job): unknown {
  const filled = (item: Found): unknown => {
    if (typeof item.value !== "string") return item.value === undefined ? undefined : dataOf(item);
    return isReference(item.value)
      ? loadValue(item, item.value, job.dir)
      : render(item.value, scopeOf(job, test.vars), item);
  };
  return Array.isArray(given.value) ? itemsOf(given).map((item) => filled(item) ?? null) : filled(given);
}

async function judgeCheck(assertion: Assertion, test: Test, job: Job): Promise<Table> {
  const own = at(assertion.from, "provider");
  const provider = own.value === undefined ? test.options.get("provider") : own;
  if (!provider) job.features.add("default judge");
  const judge = isTable(assertion.value) ? asText(assertion.value) : text(assertion);
  const min_score = assertion.threshold || undefined;
  return { judge, mode: min_score && "score", min_score, model: provider && (await addTarget(provider, job)) };
}

async function checkFor(from: Found, test: Test, job: Job): Promise<Check> {
  const written = textOf(at(from, "type")) ?? refuse(from, "an assertion needs a type");
  const [negate, type] = [written.startsWith("not-"), written.replace(/^not-/, "")];
  const code = type === "javascript" || type === "python";
  if (!code && !Object.hasOwn(TRANSLATIONS, type) && type !== "llm-rubric" && written !== "assert-set") {
    const meant =
      TYPES.includes(type) || (/[:-]/.test(type) && !closest(type, Object.keys(TRANSLATIONS)))
        ? undefined
        : closest(type, TYPES);
    refuse(
      at(from, "type"),
      meant
        ? `no assertion is called ${quote(type)}; did you mean '${meant}'?`
        : `${quote(type)} has no equal in validia; a judge or a script can take its place`,
    );
  }
  const [stranger] = strangers(
    from,
    ["type", "value", "threshold", "weight", "metric", "provider", "config", "assert", "description"],
    ["transform", "rubricPrompt", "contextTransform"],
  );
  if (stranger) throw new Unsupported(stranger);
  const threshold = numberOf(at(from, "threshold"));
  const options = { name: textOf(at(from, "metric"))?.trim() || undefined, weight: numberOf(at(from, "weight")) };

  let check: Table;
  if (type === "assert-set") {
    const checks: Check[] = [];
    for (const member of itemsOf(at(from, "assert"))) checks.push(await checkFor(member, test, job));
    check = { checks, threshold };
  } else if (code) check = codeCheck(type, from, { threshold, negate }, test, job);
  else {
    const assertion = { from, threshold, value: valueOf(at(from, "value"), test, job) };
    check = type === "llm-rubric" ? await judgeCheck(assertion, test, job) : TRANSLATIONS[type]!(assertion);
    if (hasNull(check)) refuse(at(from, "value"), "TOML has no null; test that field in a javascript assertion");
    if (negate && job.features.has("tools") && !check.on) {
      refuse(from, "promptfoo reads tool calls as the output's text, and validia does not; use a `not_calls` check");
    }
    if (negate && /^i?contains(-any)?$/.test(type))
      check = { not_contains: check.contains ?? check.contains_any, transform: check.transform };
    // A bar is applied after `negate` here, and before `not-` there.
    else if (negate) check = check.min_score ? { checks: [check], negate } : { ...check, negate };
  }
  const issues: Issue[] = [];
  const [sound] = await readChecks([{ ...check, ...options }], issues, []);
  return sound ?? refuse(from, issues.map(({ message }) => message).join("; "));
}

/** A test's checks. Those that cannot be carried over are noted and left out. */
export async function checksFor(test: Test, job: Job): Promise<Check[]> {
  const transform = test.options.get("transform");
  if (transform)
    refuse(
      transform,
      "rewriting the output is not carried over; do it in a javascript assertion, or look at one field with `on`",
    );
  const checks: Check[] = [];
  for (const from of test.assert) {
    const check = await attempt(job, () => checkFor(from, test, job));
    if (check) checks.push(check);
  }
  const whole = checks.length === test.assert.length;
  if (!whole && test.threshold !== undefined)
    refuse(test.from, "its threshold would mean something else without all of its assertions");
  if (checks.every((check) => check.weight === 0))
    refuse(
      test.from,
      whole ? "this test has no assertion, so it cannot fail; add one" : "this test would be left with no assertion",
    );
  if (test.threshold !== undefined && !(test.threshold > 0 && test.threshold <= 1))
    refuse(test.from, "a threshold must be above 0, which nothing can fail, and at most 1");
  return checks;
}

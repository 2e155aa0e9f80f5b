import type { Comparators, Extension } from "../../checks/extensions.ts";
import type { Span } from "../../core/reply.ts";
import { isTable, type Table } from "../../lib/json.ts";
import type { Issue } from "../../lib/problems.ts";

// What Timbal's validators mean beyond our own checks: Python's comparisons and types, and the extras in its spans.

/** The tests that each added key changes. */
const SPELT = ["equals", "contains", "contains_any", "not_contains"];
const SERVES = { as_text: SPELT, loose: [...SPELT, "one_of", "lt", "lte", "gt", "gte", "json"] };

function valueIssues(check: Table): Issue[] {
  const issues = Object.entries(SERVES).flatMap(([key, tests]) =>
    check[key] !== undefined && tests.every((test) => check[test] === undefined)
      ? { path: [key], message: `needs ${tests.join(" or ")} beside it` }
      : [],
  );
  const texts = check.as_text as string[] | undefined;
  const sought = (test: string): number => (test === "equals" ? 1 : [check[test]].flat().length);
  if (texts && SPELT.some((test) => check[test] !== undefined && texts.length !== sought(test)))
    issues.push({ path: ["as_text"], message: "needs one text for each value that is looked for" });
  return issues;
}

/** In Python, true is 1 and false is 0 at any depth. */
function loosened(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(loosened);
  if (!isTable(value)) return typeof value === "boolean" ? +value : value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, loosened(item)]));
}

const loosely = (shared: Comparators): Comparators => ({
  ...shared,
  equal: (a, b) => shared.equal(loosened(a), loosened(b)),
  number: (value) => shared.number(loosened(value)),
  strict_times: false,
  isJson: (text) => shared.isJson(text.replace(/\b(NaN|Infinity)\b/g, "0")),
});

/** Text is compared with each value as it was typed, so that `1.10` is not `1.1`. */
const bySpelling = (texts: string[], shared: Comparators): Comparators => ({
  ...shared,
  sought(test, given, value) {
    if (typeof value !== "string" || !SPELT.includes(test)) return given;
    return test === "equals" ? texts[0] : texts;
  },
});

/** What Python knew of a value and JSON does not. */
function pythonType(span: Span | undefined, place: string): unknown {
  const types = span?.metadata?.python_types;
  return isTable(types) && Object.hasOwn(types, place) ? types[place] : undefined;
}

export const timbalChecks: Extension = {
  keys: { value: { as_text: "texts", loose: "flag" }, step: { or_none: "flag" } },
  types: ["dict"],
  issues(where, keys) {
    if (where === "value") return valueIssues(keys);
    return keys.or_none !== undefined && !keys.contains
      ? [{ path: [], message: "or_none needs contains beside it" }]
      : [];
  },

  comparators({ loose, as_text }, shared) {
    const compare = loose ? loosely(shared) : shared;
    return as_text ? bySpelling(as_text as string[], compare) : compare;
  },

  field(span, name, value, next) {
    const { message, defaults } = span.metadata ?? {};
    // An output that was a message is kept as its text, and whole beside it.
    if (name === "output" && isTable(message) && Object.hasOwn(message, `${next}`)) return message;
    // An argument that the caller left out is the tool's own default.
    if (name === "input" && next !== undefined && isTable(defaults) && isTable(value)) return { ...defaults, ...value };
    return value;
  },

  reading(span, place, found) {
    const [type, { value }] = [pythonType(span, place), found];
    if (type === "float") return { value, types: ["float", "number"] };
    if (!isTable(value)) return found;
    if (type === "message") return { value: value.text };
    return { value, types: type === "model" ? ["object"] : ["object", "dict"] };
  },

  // A call too brief for its times to show overlap comes with a window in which it counts as running.
  timed(span) {
    const window = span.metadata?.window;
    return Array.isArray(window) ? { ...span, start: window[0], end: window[1] } : span;
  },

  mayBeEmpty: (step) => step.or_none === true,
};

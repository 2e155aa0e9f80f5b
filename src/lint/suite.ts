import { contentText, inputText, toMessages } from "../core/messages.ts";
import type { Case, Check, Suite } from "../core/types.ts";
// Faults of a suite's cases, taken together. Each search is linear in the number of cases.
import { groupBy } from "../lib/collections.ts";
import { equal, isTable, toJson } from "../lib/json.ts";
import type { Path } from "../lib/problems.ts";
import { fold } from "../lib/text.ts";

interface Flaw {
  /** The name of one of the rules in suite-rules.ts. */
  rule: string;
  /** The case, label or tool that it is about. */
  subject: string;
  at: Path | Case;
  /** A sentence to go before the rule's advice. Users' text in it goes through `shown`. */
  detail?(shown: (text: string) => string): string;
}

/** Each thing that a case pins to a single value, by name. Two cases that pin one differently cannot both pass. */
function pinned({ checks }: Case): Map<string, unknown> {
  const values = new Map<string, unknown>();
  for (const check of checks) {
    if (check.negate || check.weight === 0) continue;
    const { on, equals } = check;
    if (typeof check.label === "string") values.set("answer", fold(check.label));
    if (!on && typeof equals === "string") values.set("answer", fold(equals));
    else if (equals !== undefined) values.set(String(on ?? "answer"), equals);
    if (typeof check.tool === "string") values.set("tool", check.tool);
    for (const key of ["args", "fields"]) {
      for (const [name, value] of Object.entries(isTable(check[key]) ? check[key] : {}))
        values.set(`${key}.${name}`, value);
    }
  }
  return values;
}

/** All that a case sends to its target. */
function asked({ input, turns = [], vars, params, env, tool_results, workspace, target, metadata }: Case): string {
  const texts = [input, ...turns.map((turn) => turn.input)].map((one) => fold(inputText(one)));
  const calls = toMessages(input).map((message) => message.tool_calls);
  return toJson([texts, calls, vars, params, env, tool_results, workspace, target, metadata]);
}

function* repeatedInputs(cases: Case[]): Iterable<Flaw> {
  for (const group of groupBy(cases, asked).values()) {
    if (group.length < 2) continue;
    const pins = new Map<string, { value: unknown; by: Case }>();
    for (const item of group) {
      let rival: Case | undefined;
      for (const [name, value] of pinned(item)) {
        const earlier = pins.get(name);
        if (!earlier) pins.set(name, { value, by: item });
        else if (!equal(earlier.value, value)) rival ??= earlier.by;
      }
      if (item === group[0]) continue;
      const detail: Flaw["detail"] = (shown) =>
        `Case ${shown((rival ?? group[0]!).id)} has the same input${rival ? " and expects another answer" : ""}.`;
      yield { rule: rival ? "conflicting-input" : "duplicate-input", subject: item.id, at: item, detail };
    }
  }
}

/** Words without their case or punctuation. Scripts that use no spaces count a character as a word. */
const wordsOf = (text: string): string[] =>
  fold(text).match(
    /[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]|(?:(?![\u3040-\u30ff\u3400-\u9fff])[\p{L}\p{M}\p{N}])+/gu,
  ) ?? [];

const triples = (words: string[]): string[] =>
  words.slice(2).map((word, at) => `${words[at]} ${words[at + 1]} ${word}`);

function* promptFlaws({ prompt, cases, grade }: Suite): Iterable<Flaw> {
  if (prompt === undefined) return;
  const words = wordsOf(prompt);
  const [plain, known] = [` ${words.join(" ")} `, new Set(triples(words))];
  for (const item of cases) {
    const input = wordsOf(contentText(toMessages(item.input).findLast(({ role }) => role === "user")?.content ?? ""));
    // A word or two may be in a prompt by chance. The triples spare nearly every case a search of the whole prompt.
    if (input.length >= 3 && triples(input).every((one) => known.has(one)) && plain.includes(` ${input.join(" ")} `)) {
      yield { rule: "input-in-prompt", subject: item.id, at: item };
    }
  }
  const folded = fold(prompt);
  for (const [at, label] of grade?.labels?.entries() ?? []) {
    const named =
      folded.includes(fold(label)) && (!wordsOf(label).length || plain.includes(` ${wordsOf(label).join(" ")} `));
    if (!named) yield { rule: "unnamed-label", subject: label, at: ["grade", "labels", at] };
  }
}

/** Checks whose verdict may turn on the input, or on more than the reply. */
const dependsOnInput = (check: Check): boolean =>
  /"(?:judge|rubric|script|module|fn|calls|spans)":/.test(toJson(check));
const onlyForbids = (check: Check): boolean =>
  Object.keys(check).every((key) => /^(?:not_.*|on|name|weight|required|whole_words)$/.test(key));

/** What a case asks a reply to say, or nothing if almost any reply would pass. */
function demands({ checks }: Case): string {
  const found = checks.filter((check) => !onlyForbids(check) && !/^(?:elapsed|usage|cost)\b/.test(String(check.on)));
  return found.length ? toJson(found) : "";
}

/** Cases that ask the same of a reply pass together. */
function* constantAnswer({ cases, grade }: Suite): Iterable<Flaw> {
  const byReplyAlone = cases.filter((item) => !item.turns && !item.checks.some(dependsOnInput));
  const groups = groupBy(byReplyAlone, demands);
  const free = groups.get("") ?? [];
  groups.delete("");
  const largest = [...groups.values()].reduce((most, group) => (group.length > most.length ? group : most), []);
  const passing = largest.length + free.length;
  if (cases.length < 3 || passing < cases.length * 0.7) return;
  const first = largest[0] ?? free[0]!;
  const subject = String(first.checks[0]?.label ?? first.checks[0]?.tool ?? first.id);
  const detail = (): string => `One answer, given every time, passes ${passing} of ${cases.length} cases.`;
  yield { rule: "constant-answer", subject, at: grade ? ["grade"] : first, detail };
}

/** Every string inside a check that could name a tool which it expects a call to. */
function namesIn(value: unknown, found: Set<string>, naming = false): void {
  if (typeof value === "string" && naming) found.add(value).add(value.split(".")[0]!);
  if (Array.isArray(value)) for (const item of value) namesIn(item, found, naming);
  if (!isTable(value) || value.negate) return;
  for (const [key, item] of Object.entries(value)) {
    if (naming) found.add(key);
    if (!["args", "not_calls", "name"].includes(key) || naming)
      namesIn(item, found, naming || /^(?:tool|calls|spans|on)/.test(key));
  }
}

function* unused({ cases, grade, tools = [] }: Suite): Iterable<Flaw> {
  const checks = cases.flatMap((item) => [...item.checks, ...(item.turns ?? []).flatMap((turn) => turn.checks)]);
  const labels = new Set(checks.map((check) => check.label));
  for (const [at, label] of grade?.labels?.entries() ?? []) {
    if (!labels.has(label)) yield { rule: "unused-label", subject: label, at: ["grade", "labels", at] };
  }
  if (!tools.length) return;
  const called = new Set(cases.flatMap((item) => Object.keys(item.tool_results ?? {})));
  namesIn(checks, called);
  for (const { name } of tools) if (!called.has(name)) yield { rule: "uncalled-tool", subject: name, at: ["tools"] };
}

export function suiteFlaws(suite: Suite): Flaw[] {
  return [...repeatedInputs(suite.cases), ...promptFlaws(suite), ...constantAnswer(suite), ...unused(suite)];
}

import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { expectedReader, gradeIssues } from "../../src/checks/expected.ts";
import { needsOf } from "../../src/checks/read.ts";
import { labelOf } from "../../src/checks/wrapping.ts";
import { describeIssues } from "../../src/lib/problems.ts";
import { parseToml } from "../../src/lib/toml.ts";
import { grade, holds, problemsOf } from "../support/checks.ts";

const [yes, no] = [{ contains: "ok" }, { contains: "absent" }];
const crash = { fn: () => JSON.parse("{") };
const scoring = (score, more) => ({ fn: () => score, ...more });
const under = (threshold) => ({ item: { threshold } });

describe("a case's verdict", () => {
  test("a flawed reply fails whatever it says", async () => {
    for (const flaw of ["truncated", "refused", "blocked", "step_limit", "malformed"]) {
      const verdict = await grade(yes, { flaw, flaw_detail: "limit 5" });
      expect(verdict).toMatchObject({ passed: false, flaw, checks: [], reason: expect.stringContaining("limit 5") });
    }
  });

  test("a blank reply fails a negative check", async () => {
    const check = { not_contains: "sorry" };
    expect(await grade(check, " \n")).toMatchObject({ passed: false, reason: "empty reply", flaw: "empty" });
    expect(await holds(check, "", { item: { allow_empty: true } })).toBe(true);
  });

  test("four of five fail, unless there is a threshold", async () => {
    const checks = [yes, yes, yes, yes, no];
    expect(await grade(checks, "ok")).toMatchObject({ passed: false, score: 0.8, reason: "missing 'absent'" });
    expect(await grade(checks, "ok", under(0.8))).toMatchObject({ passed: true, reason: "" });
    expect((await grade(checks, "ok", under(0.9))).reason).toBe("scored 0.8, under 0.9; missing 'absent'");
  });

  test("float error does not decide a threshold", async () => {
    const checks = [
      { ...yes, weight: 0.7 },
      { ...yes, weight: 0.1 },
      { ...no, weight: 0.2 },
    ];
    expect(await holds(checks, "ok", under(0.8))).toBe(true);
  });

  test("weight 0 never fails; required always does, from any depth", async () => {
    expect(await holds([yes, { ...no, weight: 0 }], "ok")).toBe(true);
    expect(await grade([yes, { ...no, required: true }], "ok", under(0.1))).toMatchObject({ passed: false, score: 0 });
    const group = { checks: [yes, { ...no, required: true }], threshold: 0.1 };
    expect(await holds([yes, group], "ok", under(0.1))).toBe(false);
    expect(await holds([yes, { ...group, weight: 0 }], "ok", under(0.1))).toBe(false);
  });

  test("min_score and negate act on the score", async () => {
    expect(await holds(scoring(0.6), "ok")).toBe(false);
    expect(await holds(scoring(0.6, { min_score: 0.6 }), "ok")).toBe(true);
    expect(await grade(scoring(0.25, { negate: true }), "ok")).toMatchObject({ passed: true, score: 0.75 });
    expect((await grade({ ...yes, negate: true }, "ok")).reason).toBe("must not hold: contains 'ok'");
  });

  test("a crash is no verdict: negated, weightless or nested", async () => {
    const nested = { checks: [yes, crash], aggregate: "max", negate: true };
    for (const check of [crash, { ...crash, negate: true }, { ...crash, weight: 0 }, nested])
      expect(await grade([yes, check], "ok")).toMatchObject({ passed: null, score: null, error: "check" });
  });

  test("what cannot run is skipped, and the rest may still decide a failure", async () => {
    const typed = { elapsed: null, context: { scripts: false } };
    const unrunnable = [
      { judge: "Polite." },
      { script: ["x"] },
      { on: "elapsed", lt: 5 },
      { on: "a.output", equals: 1 },
    ];
    for (const check of unrunnable) {
      const verdict = await grade([yes, check], "ok", typed);
      expect(verdict).toMatchObject({ passed: null, code: "skipped", checks: [{ passed: true }, { code: "skipped" }] });
      expect(verdict.error).toBeUndefined();
      expect((await grade([no, check], "ok", typed)).code).toBe("fails_anyway");
      expect((await grade({ checks: [no, check] }, "ok", typed)).code).toBe("fails_anyway");
      expect((await grade([no, check], "ok", { ...typed, ...under(0.5) })).code).toBe("skipped");
    }
  });

  test("a function that was stored as JSON does not come back as a pass", async () => {
    const item = { checks: JSON.parse(JSON.stringify([scoring(1)])) };
    expect(await grade([], "ok", { item })).toMatchObject({ passed: null, error: "check" });
  });
});

describe("groups", () => {
  const members = [scoring(1, { weight: 3, name: "a" }), scoring(0.5, { name: "b" })];
  test.each([
    [{}, 0.875, false],
    [{ threshold: 0.8 }, 0.875, true],
    [{ aggregate: "min" }, 0.5, false],
    [{ aggregate: "max" }, 1, true],
    [{ aggregate: "share", threshold: 0.5 }, 0.5, true],
    [{ aggregate: { fn: ({ results }) => results[1].score / 2, min_score: 0.2 } }, 0.25, true],
  ])("%j", async (options, score, passed) => {
    expect(await grade({ checks: members, ...options }, "ok")).toMatchObject({ score, passed });
  });

  test("an optional member that is absent leaves the mean, and reaches no threshold alone", async () => {
    const optional = { on: "answer.b", equals: 1, optional: true };
    const checks = [optional, { on: "answer.a", equals: 1 }, { on: "answer.a", equals: 2 }];
    expect((await grade({ checks }, '{"a":1}')).score).toBe(0.5);
    expect(await holds({ checks: [optional], threshold: 0.5 }, '{"a":1}')).toBe(false);
    expect(await grade({ checks: [optional] }, '{"a":1}')).toMatchObject({
      passed: true,
      checks: [{ code: "optional" }],
    });
  });

  test("negating a group does not turn a path to nowhere into a pass", async () => {
    expect(await holds({ checks: [{ on: "serch.output", equals: 1 }], negate: true }, "ok")).toBe(false);
  });
});

describe("loading", () => {
  test.each([
    [{ contanis: "x" }, "[0].contanis: unknown key; did you mean 'contains'?"],
    [{ jugde: "x" }, "did you mean 'judge'?"],
    [{ judge: "x", wieght: 1 }, "did you mean 'weight'?"],
    [{ constructor: 1 }, "unknown key"],
    [{ judge: "x", calls: ["a"] }, "has both judge and calls"],
    ["polite", "expected a table"],
    [{ on: "elapsed" }, "tests nothing"],
    [{ on: "elapsd", lt: 1 }, "did you mean 'elapsed'?"],
    [{ on: "a..b", lt: 1 }, "not a path"],
    [{ matches: "(" }, "[0].matches: not a valid pattern"],
    [{ matches: ".*" }, "matches any text"],
    [{ contains: [] }, "must not be empty"],
    [{ contains: " " }, "blank phrase"],
    [{ min_length: 0 }, "cannot fail"],
    [{ lt: Infinity }, "finite"],
    [{ equals: 1, tolerance: 1 }, "needs near"],
    [{ date: "soon" }, "not a date"],
    [{ schema: { properties: { a: { minimun: 1 } } } }, "schema.properties.a.minimun: not a JSON Schema keyword; did"],
    [{ schema: { type: "str" } }, "did you mean 'string'?"],
    [{ schema: { $ref: "#/$defs/a" } }, "points to nothing"],
    [{ schema: {} }, "allows anything"],
    [{ calls: [] }, "not_calls"],
    [{ calls: ["..."] }, "cannot fail"],
    [{ calls: ["3..2"] }, "can never match"],
    [{ calls: [{ name: "a", checks: [{ lte: 1 }, { lts: 1 }] }] }, "[0].calls[0].checks[1].lts: unknown key"],
    [{ checks: [{ checks: [{ matches: "[" }] }] }, "[0].checks[0].checks[0].matches: not a valid"],
    [{ checks: [{ ...yes, weight: 0 }] }, "cannot fail"],
    [{ checks: [yes], aggregate: yes }, "needs one of"],
    [{ script: "python3 a.py" }, "expected a list of the program"],
    [{ fn: "a.ts" }, "module ="],
    [{ judge: true, template: "{{anwser}}" }, "did you mean {{answer}}?"],
    [{ rubric: [{ text: "a", ranges: [{ from: 0, to: 9, text: "b" }] }] }, "cover each score"],
  ])("%j is refused", async (check, problem) => expect(await problemsOf(check)).toContain(problem));

  test("a pattern that matches the empty text is kept where it can fail", async () => {
    for (const matches of ["^(?!.*sorry)", "^\\d*$"]) expect(await problemsOf({ matches })).toBe("");
  });

  test("a mistyped tool is refused where the tools are known", async () => {
    const tools = [{ name: "refund", parameters: {} }];
    expect(await problemsOf({ not_calls: ["refnud"] }, { tools })).toContain("did you mean 'refund'?");
  });

  test("needs are gathered from every depth", async () => {
    const step = { name: "a", checks: [{ judge: "x", model: "m" }] };
    const checks = [{ checks: [{ calls: [step] }], aggregate: { script: ["uv"], cwd: "s" } }, { module: "c.ts::f" }];
    expect(await needsOf([...checks, { rubric: ["a", "b"], separate: true }])).toEqual({
      calls: true,
      scripts: true,
      workspace: true,
      judges: ["m", undefined, undefined],
      programs: [{ name: "uv", cwd: "s" }],
      files: [join("s", "uv"), "c.ts"],
      modules: ["c.ts"],
    });
    expect(await needsOf([yes, { on: "llm.usage.input_tokens", lt: 1 }])).toEqual({});
  });
});

describe("expected answers", () => {
  const tools = ["find", "log"].map((name) => ({ name, parameters: { properties: { id: {} } } }));
  async function reason(type, toml, reply, more) {
    const issues = [];
    const read = await expectedReader({ type, ...more }, tools);
    const checks = read(parseToml(`expected = ${toml}`, "t").data.expected, issues, ["expected"]);
    return issues.length ? describeIssues(issues).join("\n") : (await grade(checks, reply)).reason;
  }
  const calling = (...calls) => ({ text: "", tool_calls: calls.map(([name, args]) => ({ name, args })) });

  test("a label is found under its wrapping, and keeps its own marks", () => {
    const labels = ["urgent", "A", "A*", ".net", "Straße"];
    for (const reply of ["Urgent.\n", '**"URGENT"**!', "```\nurgent\n```", "* urgent", "'urgent", "**urgent.**"])
      expect(labelOf(reply, labels)).toBe("urgent");
    for (const reply of ["not urgent", "~~urgent~~", "urgent_", "urgent,", "urgent?", "..."])
      expect(labelOf(reply, labels)).toBeUndefined();
    const found = ["a*", "**A**", "**A***", ".NET.", "STRASSE"].map((reply) => labelOf(reply, labels));
    expect(found).toEqual(["A*", "A", "A*", ".net", "Straße"]);
    expect(labelOf("A*", ["A"])).toBeUndefined();
  });

  test("labels that collide are refused", () => {
    expect(gradeIssues({ type: "label", labels: ["a", "b", "A"] })).toMatchObject([{ path: ["grade", "labels", 2] }]);
  });

  test.each([
    ["label", '"a"', "b  c", "expected 'a', got 'b c'"],
    ["label", '"A"', "a", "expected: 'A' is not a label; did you mean 'a'?"],
    ["json", "{ a = 1 }", '```json\r\n{"a": 1.0, "b": 2}\r\n```', ""],
    ["json", "{ a = 1 }", '```json {"a": 1}```', ""],
    ["json", "{ a = 1, b = 'x' }", '{"a": true}', "a: expected 1, got true; b: missing"],
    ["json", "{ a = [1] }", '{"a": [true]}', "a: expected [1], got [true]"],
    [
      "json",
      "{ a = 9007199254740993 }",
      '{"a": 9007199254740992}',
      "a: expected 9007199254740993, got 9007199254740992",
    ],
    ["json", "{ a = 2025-01-31, b = 2025-01-31T10:00:00Z }", '{"a": "2025-01-31", "b": "2025-01-31T10:00:00Z"}', ""],
    ["json", "{ a = 1 }", '{\n"a": NaN}', "not JSON: unexpected 'NaN}' at line 2"],
    ["json", "{ a = 1 }", "[1]", "expected a JSON object, got an array"],
    ["json", "{ constructor = 1 }", "{}", "constructor: missing"],
    ["json", "{}", "{}", "expected: checks nothing; add a field, or list keys under [grade] required"],
    ["text", "{ equals = 'Hi  there' }", " hi\nTHERE ", ""],
    [
      "text",
      "{ matches = '^x', not_contains = ['B'], contains = ['c'], equals = 'a' }",
      "b",
      "expected 'a', got 'b'; missing 'c'; says 'B'; does not match '^x'",
    ],
    ["text", "{ matches = '^Hi' }", "hi", "does not match '^Hi'"],
    ["text", "{ contains = ['no'] }", "I know", ""],
    ["text", "{ contains = ['no', 'c++'], whole_words = true }", "I know C++.", "missing 'no'"],
    [
      "text",
      "{ contains = [] }",
      "x",
      "expected: checks nothing; give equals, contains, not_contains or matches a value",
    ],
    ["text", "{ matches = 'a*' }", "x", "expected.matches: matches the empty string; make it need some text"],
    ["tool", "{ tool = 'find', args = { id = 1 } }", calling(["find", { id: 2 }], ["find", { id: 1, x: 1 }]), ""],
    ["tool", "{ tool = 'find', args = { id = 1 } }", calling(["find", { id: "1" }]), "find: id: expected 1, got '1'"],
    ["tool", "{ tool = 'find' }", calling(["find"], ["log"]), "also called log; expected only find"],
    ["tool", "{ tool = 'find', allow = ['log'] }", calling(["find"], ["log"]), ""],
    ["tool", "{ tool = 'find', allow = true }", calling(["log"]), "expected a call to find, got log"],
    ["tool", "{ tool = 'find' }", "Hello", "expected a call to find, got no tool, said 'Hello'"],
    ["tool", "{ tool = 'none' }", calling(["find"], ["log"]), "called find, log; expected no tool"],
    ["tool", "{}", "x", "expected.tool: missing; add it"],
    ["tool", "{ tool = 'fnd' }", "x", "expected.tool: no tool is named 'fnd'; did you mean 'find'?"],
    [
      "tool",
      "{ tool = 'find', args = { ib = 1 } }",
      "x",
      "expected.args.ib: find has no such parameter; did you mean 'id'?",
    ],
  ])("%s %s on %j", async (type, toml, reply, said) => {
    expect(await reason(type, toml, reply, type === "label" && { labels: ["a", "b"] })).toBe(said);
  });

  test("a required key may be null, but not absent", async () => {
    expect(await reason("json", "{}", '{"a": null}', { required: ["a", "b"] })).toBe("b: missing");
  });
});

import { expect, test } from "bun:test";
import { compilePattern } from "../../src/lib/regex/index.ts";
import { AGREED, samplePatterns } from "../support/patterns.ts";

const found = (source, text, options) =>
  compilePattern(source, options)
    .matches(text)
    .map((match) => match.text);
const javascript = { dialect: "javascript" };

test.each(AGREED)("%s does what Python's re does", (source, text, expected) => {
  if (expected) expect(found(source, text)).toEqual(expected);
  else expect(() => compilePattern(source)).toThrow(/ at position \d+$/);
});

test("offsets are in UTF-16 units, and flags may be given apart", () => {
  expect(compilePattern("^b", { flags: "im" }).matches("😀\nB")).toEqual([{ index: 3, text: "B" }]);
  expect(() => compilePattern("a", { flags: "g" })).toThrow("unknown flag");
});

test("JavaScript's dialect agrees with the runtime on random patterns", () => {
  let compared = 0;
  for (const { source, flags, texts } of samplePatterns("javascript", 3000, 4)) {
    let native;
    try {
      native = new RegExp(source, `${flags}g`);
    } catch {
      expect(() => compilePattern(source, { ...javascript, flags })).toThrow();
      continue;
    }
    for (const text of texts) {
      const matches = compilePattern(source, { ...javascript, flags }).matches(text);
      const expected = [...text.matchAll(native)].map((match) => ({ index: match.index, text: match[0] }));
      expect({ source, flags, text, matches }).toEqual({ source, flags, text, matches: expected });
      compared++;
    }
  }
  expect(compared).toBeGreaterThan(8000);
});

test("JavaScript's backreferences and ASCII classes stay its own", () => {
  expect(found(String.raw`(a)?b\1`, "b", javascript)).toEqual(["b"]);
  expect(found(String.raw`(?:(a)|b)+\1`, "aba", javascript)).toEqual(["ab"]);
  expect(found(String.raw`(?<q>["']).*?\k<q>`, `"a'b"`, javascript)).toEqual([`"a'b"`]);
  expect(found(String.raw`\w+$`, "é1\n", javascript)).toEqual([]);
});

test("patterns that stall or fool a runtime's engine get the right answer", () => {
  expect(found("(a+)+b|c", `${"a".repeat(5000)}c`)).toEqual(["c"]);
  expect(found("(?s)(?=.*foo)(?=.*bar)", `${"x ".repeat(50_000)}foo`)).toEqual([]);
  expect(found("(a*)*b|c", `${"a".repeat(500)}c`)).toEqual(["c"]);
  expect(found(String.raw`\s*\s*\s*x|y`, `${" ".repeat(20_000)}y`)).toEqual(["y"]);
  expect(compilePattern(String.raw`^(.|\n)*end$`).test(`${"ab\n".repeat(1e6)}end`)).toBe(true);
  expect(compilePattern(String.raw`^(\w+\s?)*$`, javascript).test(`${"word ".repeat(500)}!`)).toBe(false);
});

test("endless backtracking and huge patterns are errors, never a miss", () => {
  expect(() => found(String.raw`(a+)+\1b|c`, `${"a".repeat(40)}c`)).toThrow("backtracks without end");
  expect(() => compilePattern("((ab){1000}){1000}")).toThrow("too large");
  expect(() => compilePattern("(((){9999}){9999}){9999}")).toThrow("too large");
  expect(() => compilePattern("(".repeat(5000))).toThrow("nested deeper");
});

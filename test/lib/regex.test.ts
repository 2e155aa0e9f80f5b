import { expect, test } from "bun:test";
import { join } from "node:path";
import { compilePattern } from "../../src/lib/regex/index.ts";
import { linearSearch } from "../../src/lib/regex/linear.ts";
import { parse } from "../../src/lib/regex/parse.ts";
import { project } from "../support/cli.ts";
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

test.each([
  [String.raw`(?!q)\s*\s*\s*x`, " ".repeat(20_000)],
  [String.raw`(?<=.*)x`, "a".repeat(300_000)],
  [String.raw`(a*)\1b`, "a".repeat(100_000)],
  ["(?=a)(?:a|a){40}b", "a".repeat(40)],
])("%s, which Bun's engine would not stop by itself, ends in an error that names it", (source, text) => {
  expect(() => compilePattern(source).test(text)).toThrow(`the pattern '${source}' cannot be run safely`);
});

test("a group keeps its text from an earlier round, as in Python; on a long text that is an error", () => {
  expect(found(String.raw`(?:(a)|b)+\1`, "abba")).toEqual(["abba"]);
  expect(found(String.raw`(a*)*\1b`, "aab")).toEqual(["aab"]);
  expect(() => found(String.raw`(?:(a)|b)+\1`, "ab".repeat(1000))).toThrow("cannot be run safely");
  expect(found(String.raw`(?:(["']).*?\1|,)+`, `${" ".repeat(5000)}"a",'b'`)).toEqual([`"a",'b'`]);
});

test("the linear engine finds a match where the runtime's engine does", () => {
  let compared = 0;
  for (const { source, flags, texts } of samplePatterns("python", 1000, 5)) {
    let tree;
    try {
      tree = parse(source, true, flags);
    } catch {
      continue;
    }
    for (const text of texts) {
      const matches = linearSearch(tree, text, false);
      if (!matches) continue;
      const [expected] = compilePattern(source, { flags }).matches(text);
      expect({ source, flags, text, at: matches[0]?.index }).toEqual({ source, flags, text, at: expected?.index });
      compared++;
    }
  }
  expect(compared).toBeGreaterThan(1000);
});

test("Node gives the same answers, and stops a search that would hang", async () => {
  const rows = [
    ...AGREED.filter((row) => row[2]),
    ["b", "😀b", ["b"]],
    [String.raw`(?m)$`, "😀", [""]],
    ["(a+)+b|c", `${"a".repeat(5000)}c`, ["c"]],
    [String.raw`^(\w+\s?)+$`, `${"héllo wörld\n".repeat(50)}!\n`, []],
    [String.raw`(a+)+\1b|c`, `${"a".repeat(40)}c`, expect.stringContaining("backtracks without end")],
  ];
  const folder = project({
    "main.ts": `import { compilePattern } from ${JSON.stringify(join(import.meta.dirname, "../../src/lib/regex/index.ts"))};
      console.log(JSON.stringify(${JSON.stringify(rows.map((row) => row.slice(0, 2)))}.map(([source, text]) => {
        try { return compilePattern(source).matches(text).map((match) => match.text); } catch (error) { return error.message; }
      })));`,
  });
  await Bun.build({ entrypoints: [join(folder, "main.ts")], target: "node", outdir: folder, naming: "main.mjs" });
  const { stdout } = Bun.spawnSync(["node", join(folder, "main.mjs")]);
  expect(JSON.parse(stdout.toString())).toEqual(rows.map((row) => row[2]));
});

test("a POSIX class is refused, as it would never match", () => {
  expect(() => compilePattern("[[:digit:]]{4}")).toThrow("POSIX");
});

import { expect, test } from "bun:test";
import fc from "fast-check";
import { dump } from "js-yaml";
import { isFloat, keepText, parseYaml, textAt } from "../../src/lib/yaml/index.ts";

const read = (text, version?) => parseYaml(text, "x.yaml", version).data as any;

test("gives back what was typed where text is expected", () => {
  const data = read("zip: 01234\nv: 1.10\nok: True\nn: 7\nlist: [007, a, [1]]\nnone:\nday: 2025-01-31");
  expect(data).toMatchObject({ zip: 1234, v: 1.1, ok: true, day: "2025-01-31" });
  expect(["zip", "v", "ok", "n", "list", "none", "constructor"].map((key) => textAt(data, key))).toEqual([
    "01234",
    "1.10",
    "True",
    "7",
    undefined,
    undefined,
    undefined,
  ]);
  expect(keepText(data, "zip", "list", "none")).toMatchObject({
    zip: "01234",
    v: 1.1,
    list: ["007", "a", [1]],
    none: null,
  });
});

test("tells 1.0 from 1, through aliases and merges too", () => {
  const data = read("base: &b {a: &f 1.0, b: 1, c: 0xE}\nuse: {<<: *b, d: *f}");
  expect(["a", "b", "c", "d"].map((key) => isFloat(data.use, key))).toEqual([true, false, false, true]);
});

test("reads 1.1 as PyYAML does, and 1.2 by the core schema", () => {
  const text = "[yes, Off, y, n, 12:30, 09:30, 1e3, 1.5e+3, 017, 0o17, 1_000, -.5, .5, ., ~, 2025-01-31, =]";
  expect(read(text, "1.1")).toEqual([
    true,
    false,
    "y",
    "n",
    750,
    "09:30",
    "1e3",
    1500,
    15,
    "0o17",
    1000,
    "-.5",
    0.5,
    ".",
    null,
    "2025-01-31",
    "=",
  ]);
  expect(read(text)).toEqual([
    "yes",
    "Off",
    "y",
    "n",
    "12:30",
    "09:30",
    1000,
    1500,
    17,
    15,
    "1_000",
    -0.5,
    0.5,
    ".",
    null,
    "2025-01-31",
    "=",
  ]);
  expect(read("on: 1\n010: 2\nnull: 3", "1.1")).toEqual({ on: 1, "010": 2, null: 3 });
});

test("keeps long integers exact", () => {
  expect(read("[9007199254740993, -9007199254740993, 1e30, !!str 12]")).toEqual([
    9007199254740993n,
    -9007199254740993n,
    1e30,
    "12",
  ]);
});

test("merges, with the table's own keys and earlier sources winning", () => {
  expect(read("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\nd: {'<<': 1}")).toMatchObject({
    c: { x: 3, y: 1, z: 2 },
    d: { "<<": 1 },
  });
});

test("keeps __proto__ as a key", () => {
  const data = read("__proto__: {polluted: 1}");
  expect([Object.keys(data), data.polluted]).toEqual([["__proto__"], undefined]);
});

test("takes an empty file, and document marks around the content", () => {
  expect(["", "# note\n", "---\na: 1\n---\n", "%YAML 1.2\n---\na: 1\n..."].map((text) => read(text))).toEqual([
    null,
    null,
    { a: 1 },
    { a: 1 },
  ]);
});

test.each([
  ["a:\n  b: {a: 1}\nb: 1\nc: 2\nb: 3", "x.yaml:5: 'b' is already a key on line 3; remove one"],
  ["a: 1\n---\nb: 2", "x.yaml:3: a second document"],
  ["a: &a\n  - *a", "x.yaml:2: the alias *a is inside its own anchor"],
  ["a: *bold*", "x.yaml:1: no anchor is named"],
  ["a:\n\tb: 1", "indent with spaces"],
  ["a: 1\nb: {{name}}", "x.yaml:2: a key must be text; put text that starts with {{"],
  ["a: {{name}} here", "starts with {{"],
  ["a: Subject: hello", "holds ': ' in quotes"],
  ['a: "\\d+"', "use single quotes"],
  ["a: !important", "starts with ! in quotes"],
  ["a: {<<: 3}", "only tables can be merged"],
])("names the line and the cure of %j", (text, problem) => {
  expect(() => read(text)).toThrow(problem);
});

test("finds lines, falling back to the nearest parent", () => {
  const { lineOf } = parseYaml(
    "base: &b\r\n  k: 1\r\ntests:\r\n  - id: a\r\n    text: |\r\n      x\r\n  - <<: *b\r\n    id: b\r\n",
    "x",
  );
  const paths = [
    ["tests"],
    ["tests", 0, "text"],
    ["tests", 1],
    ["tests", 1, "id"],
    ["tests", 1, "k"],
    ["tests", 1, "gone", 2],
    [],
  ];
  expect(paths.map(lineOf)).toEqual([3, 5, 7, 8, 2, 7, undefined]);
});

test("reads back any JSON value that is written as YAML", () => {
  const plain = fc
    .jsonValue({ maxDepth: 4 })
    .map((value) => JSON.parse(JSON.stringify(value, (_, item) => (Math.abs(item) > 1e15 ? 1 : item))));
  fc.assert(
    fc.property(plain, (value) => void expect(read(dump(value))).toEqual(value)),
    { seed: 9, numRuns: 300 },
  );
});

test("answers any text with data or a located problem", () => {
  const piece = fc.constantFrom(
    "a",
    ": ",
    "- ",
    "\n",
    "  ",
    "&a ",
    "*a",
    "<<",
    "[",
    "]",
    "{",
    "}",
    ",",
    "? ",
    "!!int ",
    "|",
    "'",
    "---",
    "1",
    "#",
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 14 }), (pieces) => {
      try {
        parseYaml(pieces.join(""), "x.yaml").lineOf(["a", 0]);
      } catch (error) {
        expect(error.problems[0]).toMatch(/^x\.yaml:\d+: /);
      }
    }),
    { seed: 9, numRuns: 5000 },
  );
});

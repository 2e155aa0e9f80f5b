import { expect, test } from "bun:test";
import fc from "fast-check";
import { fillTemplate, variablesIn } from "../../src/core/template.ts";

test("finds names as columns are headed", () => {
  expect(variablesIn("{{a}} {{ Order # }} {{Größe (cm)}} {{a}} {{{b}}} {{user.name}}")).toEqual([
    "a",
    "Order #",
    "Größe (cm)",
    "b",
    "user.name",
  ]);
});

test("leaves JSON and other tools' blocks alone", () => {
  expect(variablesIn('{{"a": 1}} {{}} {{ }} {{#each}} {{/each}} {"a":{"b":{}}} {{a: 1}} {{\n}}')).toEqual([]);
});

test("never reads a value as a template", () => {
  const a = "{# b #} {{ 6*7 }} ${#x} {{b}} {{ env.HOME }} $& $1";
  expect(fillTemplate("{{a}}|{{b}}", { a, b: "{{a}}" })).toBe(`${a}|{{a}}`);
});

test("writes lists and tables as JSON, and finds nothing on the prototype", () => {
  expect(fillTemplate("{{a}} {{b}} {{constructor}}", { a: ["red"], b: { n: 2n ** 60n } })).toBe(
    '["red"] {"n":1152921504606846976} {{constructor}}',
  );
});

test("gives what joining the pieces gives", () => {
  const names = ["a", "Ticket text", "__proto__", "é.x"];
  const noise = fc.string({ unit: fc.constantFrom("{", "}", "{{a}}", "$", "&", " ", "\n", "x") });
  const piece = fc.oneof(
    fc.string({ unit: fc.constantFrom("{ ", "}", "$&", "\n", "x", '"') }).map((text) => ({ text, name: undefined })),
    fc
      .tuple(fc.constantFrom(...names), fc.constantFrom("", " ", "\t "))
      .map(([name, gap]) => ({ text: `{{${gap}${name}${gap}}}`, name })),
  );
  fc.assert(
    fc.property(fc.array(piece), fc.array(noise, { minLength: 4, maxLength: 4 }), (pieces, values) => {
      const vars = Object.fromEntries(names.map((name, at) => [name, values[at]]));
      const template = pieces.map(({ text }) => text).join("");
      expect(fillTemplate(template, vars)).toBe(pieces.map(({ text, name }) => (name ? vars[name] : text)).join(""));
      expect(variablesIn(template)).toEqual([...new Set(pieces.flatMap(({ name }) => name ?? []))]);
    }),
    { seed: 9, numRuns: 1000 },
  );
});

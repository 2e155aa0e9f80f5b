import { expect, test } from "bun:test";
import fc from "fast-check";
import { createNumbers } from "../../src/lib/scratch.ts";

test("a table gives back what was last set, in any order and however far its rows lie apart", () => {
  const step = fc.tuple(fc.nat(11), fc.nat(300), fc.constantFrom("a", "b"), fc.option(fc.double(), { nil: undefined }));
  const property = fc.property(fc.constantFrom(1, 32_768), fc.array(step, { size: "medium" }), (stride, steps) => {
    const [table, model] = [createNumbers(11 * stride + 301, ["a", "b"]), new Map()];
    for (const [far, near, field, value] of steps) {
      const row = far * stride + (near % 2) * near;
      expect(table.get(row, field)).toBe(model.get(field + row) ?? 0);
      if (value === undefined) continue;
      table.set(row, field, value);
      model.set(field + row, value);
    }
    for (const [key, value] of model) expect(table.get(Number(key.slice(1)), key[0])).toBe(value);
  });
  fc.assert(property, { seed: 3, numRuns: 60 });
});

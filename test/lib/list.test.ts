import { expect, test } from "bun:test";
import { createIdIndex } from "../../src/lib/id-index.ts";
import { lazyList } from "../../src/lib/list.ts";

test("a lazy list reads as an array does, and makes only the items that are read", () => {
  const made = [];
  const list = lazyList(4, (at) => (made.push(at), at * 10));
  expect([Array.isArray(list), list.length, list[2], list.at(-1), list[4]]).toEqual([true, 4, 20, 30, undefined]);
  expect(made).toEqual([2, 3]);
  expect([...list]).toEqual([0, 10, 20, 30]);
  expect(list.filter((item) => item > 10)).toEqual([20, 30]);
  expect(JSON.stringify({ list })).toBe('{"list":[0,10,20,30]}');
  expect(() => list.push(1)).toThrow();
});

test("an id index numbers alike ids apart, and knows a repeat", () => {
  const index = createIdIndex();
  const ids = Array.from({ length: 200_000 }, (_, at) => `case-${at}`);
  expect(ids.every((id, at) => index.add(id) === at)).toBe(true);
  expect(ids.every((id, at) => index.get(id) === at)).toBe(true);
  expect([index.add("case-7"), index.size, index.get("case-200000"), index.get("")]).toEqual([
    7,
    200_000,
    undefined,
    undefined,
  ]);
});

// A list that may outgrow memory. It is an array while it is short, and then moves to a temporary file.
import { isLazy, lazyList, SHORT_LIST } from "../../lib/list.ts";
import type { Codec } from "./codec.ts";
import { createTextFile } from "./text-file.ts";

export interface Spool<Item> {
  add(item: Item): void;
  /** From a file, each read makes a new object. */
  at(index: number): Item;
  length: number;
  /** The items, once all are added. */
  list(): Item[];
}

/** The most text that an array may hold, in characters. */
export const SHORT_TEXT = 12 * 2 ** 20;

/** A list that is made from others: an array if they all are, and otherwise read as it is needed. */
export function listFrom<Item>(sources: unknown[][], length: number, at: (index: number) => Item): Item[] {
  if (sources.some(isLazy)) return lazyList(length, at);
  const items: Item[] = [];
  for (let index = 0; index < length; index++) items.push(at(index));
  return items;
}

/** `large` says whether the items hold more than SHORT_TEXT. Where that is not known beforehand, each is measured. */
export function createSpool<Item extends object>(codec: Codec<Item>, large?: boolean): Spool<Item> {
  let items: Item[] = [];
  let file = large ? createTextFile() : undefined;
  let size = 0;

  const spool: Spool<Item> = {
    length: 0,
    at: (index) => (file ? codec.decode(file.at(index)) : items[index]!),
    add(item) {
      spool.length++;
      if (file) return file.add(codec.encode(item));
      items.push(item);
      if (large === undefined) size += codec.size!(item);
      if (items.length <= SHORT_LIST && size <= SHORT_TEXT) return;
      file = createTextFile();
      for (const each of items) file.add(codec.encode(each));
      items = [];
    },
    list: () => (file ? lazyList(spool.length, spool.at) : items),
  };
  return spool;
}

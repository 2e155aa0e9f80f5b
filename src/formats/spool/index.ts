// A list that may outgrow memory. It is an array while it is short, and then moves to a temporary file.
import { lazyList, SHORT_LIST } from "../../lib/list.ts";
import { createCodec } from "./codec.ts";
import { createLineFile } from "./line-file.ts";

export interface Spool<Item> {
  add(item: Item): void;
  /** From a file, each read makes a new object. */
  at(index: number): Item;
  length: number;
  /** The items, once all are added. `finish` may change each before it is seen. */
  list(finish?: (item: Item, index: number) => void): Item[];
}

/** The most text that an array may hold, in characters. */
const SHORT_TEXT = 16 * 2 ** 20;

/** About how much text a value holds. A long list, such as the labels, counts once however many items share it. */
function textIn(value: unknown, counted: Set<unknown>): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || !value) return 0;
  let size = 0;
  if (!Array.isArray(value)) for (const key in value) size += textIn((value as Record<string, unknown>)[key], counted);
  else if (value.length < 16 || !counted.has(value)) {
    if (value.length >= 16) counted.add(value);
    for (const item of value) size += 4 + textIn(item, counted);
  }
  return size;
}

function onDisk<Item>(): Pick<Spool<Item>, "add" | "at"> {
  const [file, codec] = [createLineFile(), createCodec()];
  return { add: (item) => file.add(codec.encode(item)), at: (index) => codec.decode(file.at(index)) as Item };
}

export function createSpool<Item>(): Spool<Item> {
  let items: Item[] = [];
  let disk: ReturnType<typeof onDisk<Item>> | undefined;
  let size = 0;
  const counted = new Set<unknown>();

  const spool: Spool<Item> = {
    length: 0,
    at: (index) => (disk ? disk.at(index) : items[index]!),
    add(item) {
      spool.length++;
      if (disk) return disk.add(item);
      items.push(item);
      size += textIn(item, counted);
      if (items.length <= SHORT_LIST && size <= SHORT_TEXT) return;
      disk = onDisk();
      for (const each of items) disk.add(each);
      items = [];
      counted.clear();
    },
    list(finish) {
      if (disk) {
        return lazyList(spool.length, (index) => {
          const item = spool.at(index);
          finish?.(item, index);
          return item;
        });
      }
      if (finish) items.forEach(finish);
      return items;
    },
  };
  return spool;
}

// Values as lines of JSON. What JSON cannot hold, and what many values share, stays in memory and is written as a number.
import type { Table } from "../../lib/json.ts";

/** Starts a string that stands for something else. JSON leaves this character unescaped, and text rarely has it. */
const MARK = "\x7f";
const BIGINT = `${MARK}n`;
const UNDEFINED = MARK;

function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === Array.prototype || prototype === null;
}

export interface Codec<Item> {
  encode(item: Item): string;
  decode(line: string): Item;
  /** About how many characters of text it holds. */
  size?(item: Item): number;
}

/** `shared` holds the values that are known to be in many items. Those are read back as the very same objects. */
export function createCodec<Item extends object>(shared: unknown[] = []): Codec<Item> {
  const kept: unknown[] = [];
  const marks = new Map<unknown, string>();

  function keep(value: unknown): string {
    if (!marks.has(value)) marks.set(value, MARK + (kept.push(value) - 1));
    return marks.get(value)!;
  }

  function pack(value: unknown): unknown {
    if (typeof value === "string") return value[0] === MARK ? keep(value) : value;
    if (typeof value === "boolean" || value === null || Number.isFinite(value)) return value;
    if (typeof value === "bigint") return BIGINT + value;
    if (value === undefined) return UNDEFINED;
    if (typeof value !== "object" || marks.has(value) || !isPlain(value)) return keep(value);
    return packMembers(value);
  }

  function packMembers(value: object): unknown {
    // Array.from, unlike map, visits the gaps in a sparse list.
    if (Array.isArray(value)) return Array.from(value, pack);
    let packed = value as Table;
    for (const key in value) {
      const member = (value as Table)[key];
      const written = member === undefined ? member : pack(member);
      if (written === member) continue;
      if (packed === value) packed = { ...value };
      packed[key] = written;
    }
    return packed;
  }

  function unpack(value: unknown): unknown {
    if (typeof value === "string") {
      if (value[0] !== MARK) return value;
      if (value === UNDEFINED) return undefined;
      return value.startsWith(BIGINT) ? BigInt(value.slice(2)) : kept[Number(value.slice(1))];
    }
    if (Array.isArray(value)) for (let at = 0; at < value.length; at++) value[at] = unpack(value[at]);
    else if (typeof value === "object") for (const key in value) (value as Table)[key] = unpack((value as Table)[key]);
    return value;
  }

  function size(value: unknown): number {
    if (typeof value === "string") return value.length;
    if (typeof value !== "object" || !value || marks.has(value) || !isPlain(value)) return 0;
    let total = 0;
    if (Array.isArray(value)) for (const item of value) total += 4 + size(item);
    else for (const key in value) total += size((value as Table)[key]);
    return total;
  }

  shared.forEach(keep);
  return {
    size,
    // The item itself is never shared, so that whoever reads it may change it.
    encode: (value) => JSON.stringify(packMembers(value)),
    decode: (line) => (line.includes(MARK) ? (unpack(JSON.parse(line)) as Item) : JSON.parse(line)),
  };
}

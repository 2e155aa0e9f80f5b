import { cached, countIn } from "../../lib/collections.ts";
import { asText } from "../../lib/json.ts";
import { collapse } from "../../lib/text.ts";
import { commonSpellings, listIn, looseName, REMEMBERED, type Row } from "./columns.ts";
import type { Column } from "./layout.ts";

function split(cell: unknown): string[] {
  const list = Array.isArray(cell) ? cell : listIn(asText(cell));
  return (list?.map(asText) ?? asText(cell).split(/[,;\n]/)).map(collapse).filter(Boolean);
}

const distinct = (tags: string[]): string[] => (tags.length < 2 ? tags : [...new Set(tags)]);

/** `Billing` and `billing` are one tag, spelt as most rows spell it. That is known only once every row is read. */
export function tagReader(columns: Column[]) {
  const uses = new Map<string, number>();
  // Most sheets repeat a few cells, so each is split once.
  const known = new Map<unknown, string[]>();
  function tagsIn(cell: unknown): string[] {
    if (known.size > REMEMBERED) known.clear();
    return typeof cell === "object" ? split(cell) : cached(known, cell, () => split(cell));
  }

  /** A row's tags as it spells them. */
  function read(row: Row): string[] {
    const tags = columns.length > 1 ? columns.flatMap(({ cell }) => tagsIn(cell(row))) : tagsIn(columns[0]?.cell(row));
    for (const tag of tags) countIn(uses, tag);
    return distinct(tags);
  }

  /** What gives tags their common spelling; undefined where all have it. */
  function respeller(): ((tags: string[]) => string[]) | undefined {
    const common = commonSpellings(uses);
    if (common.size === uses.size) return undefined;
    const spelt = new Map(Array.from(uses.keys(), (tag) => [tag, common.get(looseName(tag))!]));
    return (tags) => distinct(tags.map((tag) => spelt.get(tag)!));
  }
  return { read, respeller };
}

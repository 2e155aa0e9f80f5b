import { countIn } from "../../lib/collections.ts";
import { asText } from "../../lib/json.ts";
import { collapse } from "../../lib/text.ts";
import { commonSpellings, listIn, looseName, type Row } from "./columns.ts";
import type { Column } from "./layout.ts";

function split(cell: unknown): string[] {
  const list = Array.isArray(cell) ? cell : listIn(asText(cell));
  return (list?.map(asText) ?? asText(cell).split(/[,;\n]/)).map(collapse).filter(Boolean);
}

/** `Billing` and `billing` are one tag, spelt as most rows spell it. That is known only once every row is read. */
export function tagReader(columns: Column[]) {
  const uses = new Map<string, number>();

  /** A row's tags as it spells them. */
  function read(row: Row): string[] {
    const tags = columns.flatMap(({ cell }) => split(cell(row)));
    for (const tag of tags) countIn(uses, tag);
    return [...new Set(tags)];
  }

  /** What gives tags their common spelling; undefined where all have it. */
  function respeller(): ((tags: string[]) => string[]) | undefined {
    const common = commonSpellings(uses);
    if (common.size === uses.size) return undefined;
    const spelt = new Map(Array.from(uses.keys(), (tag) => [tag, common.get(looseName(tag))!]));
    return (tags) => [...new Set(tags.map((tag) => spelt.get(tag)!))];
  }
  return { read, respeller };
}

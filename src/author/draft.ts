import { join } from "node:path";
import type { AnswerType } from "../core/types.ts";
import { pathFrom } from "../formats/data.ts";
import { commonSpellings, type DataTable, isBlank, looseName, withoutStop } from "../formats/dataset/columns.ts";
import { findLayout } from "../formats/dataset/layout.ts";
import type { Mapping } from "../formats/dataset/schema.ts";
import { unreadColumns } from "../formats/dataset/unread.ts";
import { parseSuite } from "../formats/toml/read.ts";
import { countIn } from "../lib/collections.ts";
import { isTable, tryJson } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { collapse, quote } from "../lib/text.ts";
import { tomlDocument, tomlPairs } from "../lib/toml-text.ts";

export interface Draft {
  /** suite.toml. */
  text: string;
  answer: AnswerType;
  cases: number;
  /** The columns that look as if they should count, and that the suite leaves alone. */
  ignore: string[];
  /** How many rows expect each label. */
  labels?: [label: string, rows: number][];
}

/** A suite for `folder` that points at a table and a prompt, with the type of answer and the labels that the table holds. */
export async function draftSuite(
  table: DataTable,
  mapping: Mapping,
  prompt: { path: string; text: string },
  folder: string,
  type?: AnswerType,
): Promise<Draft> {
  const problems: string[] = [];
  const layout = findLayout(table, mapping, prompt.text, problems);
  if (!layout) throw new SpecError(problems);
  if (!table.rows.length) throw new SpecError(`${table.file}: no rows; add one for each case below the header`);

  const cells = table.rows.map((row) => layout.expected?.cell(row)).filter((cell) => !isBlank(cell));
  const texts = cells.filter((cell) => typeof cell === "string").map((cell) => withoutStop(collapse(cell)));
  const uses = new Map<string, number>();
  for (const text of texts) countIn(uses, text);
  const spellings = commonSpellings(uses);
  const objects =
    layout.fields.length ||
    cells.some((cell) => isTable(typeof cell === "string" && cell.includes("{") ? tryJson(cell) : cell));
  if (!type && !objects && cells.some(Array.isArray))
    throw new SpecError(
      `${table.file}: ${quote(layout.expected!.name)} holds lists, which could mean all of them or any; give each row one answer, or choose the type with --answer`,
    );
  const repeats = spellings.size <= texts.length / 2;
  const short =
    texts.length > 0 &&
    [...spellings.keys()].every((name) => name.length <= 80 && (repeats || name.split(" ").length <= 4));
  const answer = type ?? (objects ? "json" : short && (repeats || spellings.size <= 20) ? "label" : "text");

  const rows = new Map<string, number>();
  for (const [text, times] of uses) countIn(rows, looseName(text), times);
  const counted = [...rows.keys()].sort().map((name): [string, number] => [spellings.get(name)!, rows.get(name)!]);
  const labels = answer === "label" ? counted : undefined;
  const ignore = unreadColumns(table, layout, prompt.text).map(([name]) => name);
  if (ignore.length) mapping = { ...mapping, ignore };
  const file = pathFrom(folder, mapping.file);
  const dataset =
    Object.values(mapping).filter((value) => value !== undefined).length > 1 ? { ...mapping, file } : file;
  const text = `${tomlPairs({ prompt: pathFrom(folder, prompt.path), dataset })}\n${tomlDocument({ grade: { type: answer, labels: labels?.map(([label]) => label) } })}`;
  const suite = await parseSuite(text, join(folder, "suite.toml"));
  return { text, answer, cases: suite.cases.length, labels, ignore };
}

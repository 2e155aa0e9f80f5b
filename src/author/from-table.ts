import { basename, extname, join, resolve } from "node:path";
import { variablesIn } from "../core/template.ts";
import type { AnswerType } from "../core/types.ts";
import { pathFrom } from "../formats/data.ts";
import { commonSpellings, type DataTable, isBlank, looseName, withoutStop } from "../formats/dataset/columns.ts";
import { isWanted } from "../formats/dataset/grid.ts";
import { findLayout, wantedColumns } from "../formats/dataset/layout.ts";
import { readTable, splitSheet } from "../formats/dataset/table.ts";
import { unreadColumns } from "../formats/dataset/unread.ts";
import { parseSuite } from "../formats/suite/read.ts";
import type { Mapping } from "../formats/suite/schema.ts";
import { countIn } from "../lib/collections.ts";
import { readText } from "../lib/files.ts";
import { asText, isTable, tryJson } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { slug } from "../lib/slug.ts";
import { clip, collapse, count, printable, quote } from "../lib/text.ts";
import { tomlDocument, tomlPairs } from "../lib/toml-text.ts";

interface TableFlags {
  from: string;
  prompt: string;
  input?: string;
  expected?: string;
  name?: string;
  answer?: AnswerType;
}

type Column = { value: string; label: string };

/** Settles which column has a role, where neither the flags nor the table's header do. */
export type ChooseColumn = (role: "input" | "expected", columns: Column[]) => Promise<string>;

/** A column with its first value, and the paths into it, as a log keeps its text and its answer some levels down. */
function choicesIn(value: string, cell: unknown, levels = 4): Column[] {
  const inner = typeof cell === "object" && cell && levels ? Object.entries(cell).slice(0, 12) : [];
  const paths = inner.flatMap(([key, item]) => choicesIn(`${value}.${key}`, item, levels - 1));
  return [{ value, label: printable(clip(collapse(asText(cell)), 50)) }, ...paths.slice(0, 40)];
}

function refuseUnsettled(file: string, open: { input: boolean; expected: boolean }, columns: Column[]): never {
  const input = open.input && '--input COLUMN (or a template such as "{{Subject}}: {{Body}}")';
  const needed = [input, open.expected && "--expected COLUMN"].filter(Boolean).join(" and ");
  const width = Math.max(...columns.map(({ value }) => value.length));
  const rows = columns.map(({ value, label }) => `\n  ${printable(value).padEnd(width)}  ${label}`.trimEnd());
  throw new SpecError(`${file}: add ${needed}. Its columns, with the first row:${rows.join("")}`);
}

/** A suite for `folder` that points at a table and a prompt, with the type of answer and the labels that the table holds. */
async function suiteText(
  table: DataTable,
  mapping: Mapping,
  prompt: { path: string; text: string },
  folder: string,
  type?: AnswerType,
): Promise<{ text: string; summary: string }> {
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
  // With their counts, a misspelt label stands out.
  const found = labels
    ? `labels: ${labels.map(([label, times]) => `${label} (${times})`).join(", ")}`
    : `${answer} answers`;
  const unread = ignore.length ? `; not read: ${ignore.join(", ")}` : "";
  return { text, summary: `${table.file}: ${count(suite.cases.length, "case")}; ${found}${unread}` };
}

/** A suite under `evals`, named for its table by default, that points at a table and a prompt. */
export async function suiteFromTable(flags: TableFlags, root: string, evals: string, choose?: ChooseColumn) {
  const prompt = { path: flags.prompt, text: readText(resolve(flags.prompt)) };
  const [file, sheet] = splitSheet(flags.from);
  const mapping = { file, sheet, input: flags.input, expected: flags.expected };
  const table = await readTable(resolve(file), { sheet, wanted: wantedColumns(mapping, prompt.text) });
  mapping.sheet = table.sheet;

  const has = (name: string): boolean => table.columns.some((column) => isWanted(column, [name]));
  const variables = variablesIn(prompt.text).map(looseName);
  const noAnswer = mapping.expected === undefined && !has("expected");
  // The prompt alone is the input only if it leaves out no column but the answer, or the real text might never be sent.
  const placed = wantedColumns(mapping, prompt.text).map(looseName);
  const unsent = table.columns.filter((column) => column && !isWanted(column, placed)).length - Number(noAnswer);
  const whole = variables.length > 0 && !variables.includes("input") && unsent <= 0;
  const open = { input: mapping.input === undefined && !has("input") && !whole, expected: noAnswer };
  const columns = table.columns.flatMap((name, at) => (name ? choicesIn(name, table.rows[0]?.cells[at] ?? "") : []));
  for (const role of (["input", "expected"] as const).filter((one) => open[one])) {
    if (!choose) refuseUnsettled(table.file, open, columns);
    const unused = columns.filter(({ value }) => value !== mapping.input);
    mapping[role] = await choose(role, unused);
  }

  const folder = join(evals, flags.name ?? slug(basename(file, extname(file)), "cases"));
  const { text, summary } = await suiteText(table, mapping, prompt, join(root, folder), flags.answer);
  return { folder, files: { "suite.toml": text }, summary };
}

import { basename, extname, join, resolve } from "node:path";
import { variablesIn } from "../core/template.ts";
import type { AnswerType } from "../core/types.ts";
import { looseName } from "../formats/dataset/columns.ts";
import { isWanted } from "../formats/dataset/grid.ts";
import { wantedColumns } from "../formats/dataset/layout.ts";
import { readTable, splitSheet } from "../formats/dataset/table.ts";
import { readText } from "../lib/files.ts";
import { asText } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { slug } from "../lib/slug.ts";
import { clip, collapse, count, printable } from "../lib/text.ts";
import { draftSuite } from "./draft.ts";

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
  const { text, answer, cases, labels, ignore } = await draftSuite(
    table,
    mapping,
    prompt,
    join(root, folder),
    flags.answer,
  );
  // With their counts, a misspelt label stands out.
  const found = labels
    ? `labels: ${labels.map(([label, rows]) => `${label} (${rows})`).join(", ")}`
    : `${answer} answers`;
  const unread = ignore.length ? `; not read: ${ignore.join(", ")}` : "";
  return {
    folder,
    files: { "suite.toml": text },
    summary: `${table.file}: ${count(cases, "case")}; ${found}${unread}`,
  };
}

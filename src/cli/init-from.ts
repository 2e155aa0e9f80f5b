import { basename, extname, join, resolve } from "node:path";
import { kindAt, readText } from "../base/files.ts";
import { asText } from "../base/json.ts";
import { slug } from "../base/slug.ts";
import { SpecError } from "../base/problems.ts";
import { clip, collapse, count, printable } from "../base/text.ts";
import { looseName } from "../formats/dataset/columns.ts";
import { draftSuite } from "../formats/dataset/draft.ts";
import { isWanted } from "../formats/dataset/grid.ts";
import { wantedColumns } from "../formats/dataset/layout.ts";
import { readTable } from "../formats/dataset/table.ts";
import { variablesIn } from "../suite/template.ts";
import type { AnswerType } from "../suite/types.ts";
import type { Ask } from "./ask.ts";
import { log } from "./output.ts";

export interface TableFlags {
  from: string;
  prompt?: string;
  input?: string;
  expected?: string;
  name?: string;
  answer?: AnswerType;
}

/** A column with its first value, and the paths into it, as a log keeps its text and its answer some levels down. */
function choicesIn(value: string, cell: unknown, levels = 4): { value: string; label: string }[] {
  const inner = typeof cell === "object" && cell && levels ? Object.entries(cell).slice(0, 12) : [];
  const paths = inner.flatMap(([key, item]) => choicesIn(`${value}.${key}`, item, levels - 1));
  return [{ value, label: printable(clip(collapse(asText(cell)), 50)) }, ...paths.slice(0, 40)];
}

/** A suite under `evals`, named for its table by default, that points at a table and a prompt. What the flags leave open is asked. */
export async function suiteFromTable(
  flags: TableFlags,
  root: string,
  evals: string,
  ask?: Ask,
): Promise<{ folder: string; files: Record<string, string> }> {
  if (flags.answer === "tool")
    throw new SpecError(
      "--from cannot know the tools; run `validia init --answer tool`, then add `dataset` to its suite.toml",
    );
  const path =
    flags.prompt ??
    (await ask?.text("The prompt's file", { check: (one) => (kindAt(one) === "file" ? undefined : "no such file") }));
  if (path === undefined) throw new SpecError("--from needs --prompt FILE, the prompt under test");
  const prompt = { path, text: readText(resolve(path)) };
  const [file, sheet] = flags.from.split(/(?<=\.xls[xm])#/i) as [string, string?];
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
  if (!ask && (open.input || open.expected)) {
    const needed = [
      open.input && '--input COLUMN (or a template such as "{{Subject}}: {{Body}}")',
      open.expected && "--expected COLUMN",
    ];
    const width = Math.max(...columns.map(({ value }) => value.length));
    const list = columns
      .map(({ value, label }) => `\n  ${printable(value).padEnd(width)}  ${label}`.trimEnd())
      .join("");
    throw new SpecError(
      `${table.file}: add ${needed.filter(Boolean).join(" and ")}. Its columns, with the first row:${list}`,
    );
  }
  if (open.input)
    mapping.input = await ask!.choice(
      "Which column is the input? Or type a template, such as {{Subject}}: {{Body}}",
      columns,
      undefined,
      true,
    );
  if (open.expected)
    mapping.expected = await ask!.choice(
      "Which column holds the right answer?",
      columns.filter(({ value }) => value !== mapping.input),
    );

  const folder = join(evals, flags.name ?? slug(basename(file, extname(file)), "cases"));
  const { text, answer, cases, labels } = await draftSuite(table, mapping, prompt, join(root, folder), flags.answer);
  // With their counts, a misspelt label stands out.
  const found = labels
    ? `labels: ${labels.map(([label, rows]) => `${label} (${rows})`).join(", ")}`
    : `${answer} answers`;
  log.info(`${table.file}: ${count(cases, "case")}; ${found}`);
  return { folder, files: { "suite.toml": text } };
}

import { asText, isTable, type Table } from "../../base/json.ts";
import { describeIssues, type Issue, SpecError } from "../../base/problems.ts";
import { suggest } from "../../base/suggest.ts";
import { clip, collapse, quote } from "../../base/text.ts";
import { validate } from "../../base/validate.ts";
import { readChecks } from "../../checks/read.ts";
import { inputText } from "../../suite/messages.ts";
import type { Case, Check, Grade, Message } from "../../suite/types.ts";
import type { Shared } from "../toml/cases.ts";
import { inputSchema } from "../toml/schema.ts";
import { commonSpellings, type DataTable, isBlank, looseName, type Row } from "./columns.ts";
import { answerReader } from "./expected.ts";
import { idOf, numberRepeats } from "./ids.ts";
import { findLayout, type Layout, wantedColumns } from "./layout.ts";
import type { Mapping } from "./schema.ts";
import { firstProblems, readTable } from "./table.ts";

export interface Dataset {
  cases: Case[];
  prompt_is_input: boolean;
  /** The variable that is the whole input, where a column is, so that a `[[cases]]` entry can fill it too. */
  input_name?: string;
}

export interface DatasetContext extends Shared {
  /** The prompt, as far as it is a template. */
  prompt: string;
  grade?: Grade;
  /** The ids of the suite's other cases. */
  taken: Set<unknown>;
}

/** A case for each row, or a SpecError with every problem. */
export async function readDataset(path: string, mapping: Mapping, context: DatasetContext): Promise<Dataset> {
  const { prompt } = context;
  const problems: string[] = [];
  const table = await readTable(path, { sheet: mapping.sheet, wanted: wantedColumns(mapping, prompt), problems });
  if (!table.rows.length && !problems.length) throw new SpecError(`${table.file}: no rows; add one for each case`);
  const layout = table.columns.length ? findLayout(table, mapping, prompt, problems) : undefined;
  const unfit = layout && answerProblem(table, layout, context);
  if (unfit) problems.push(`${table.where()}: ${unfit}`);
  const cases = layout && !unfit ? await casesIn(table, layout, context, problems) : [];
  if (problems.length) throw new SpecError(firstProblems(problems, table.file));
  if (!layout!.id) numberRepeats(cases);
  const [only, second] = layout!.inputs;
  return { cases, prompt_is_input: layout!.prompt_is_input, input_name: second ? undefined : only?.name };
}

function answerProblem(
  { columns }: DataTable,
  { expected, fields, checks }: Layout,
  context: DatasetContext,
): string | undefined {
  const answers = expected ?? fields[0]?.[1];
  if (answers && !context.readExpected)
    return `${quote(answers.name)} needs a [grade] table in the suite that says the answer's type`;
  if (fields.length && context.grade?.type === "label")
    return `a label has no fields; remove ${quote(fields[0]![1].name)}, or make the [grade] type json`;
  if (answers || checks || (!context.readExpected && context.checks.some((check) => check.weight !== 0)))
    return undefined;
  return `no column is named 'expected'; ${suggest("expected", columns.filter(Boolean))} (name another with \`expected\` in the suite's \`dataset\` table)`;
}

/** A row's tags. `Billing` and `billing` are one tag, spelt as most rows spell it. */
function tagReader({ rows }: DataTable, { tags: columns }: Layout): (row: Row) => string[] {
  const none: string[] = [];
  if (!columns.length) return () => none;
  const known = new Map<unknown, string[]>();
  const split = (cell: unknown): string[] =>
    known.get(cell) ??
    known
      .set(cell, (Array.isArray(cell) ? cell.map(asText) : asText(cell).split(/[,;\n]/)).map(collapse).filter(Boolean))
      .get(cell)!;
  const typed =
    columns.length === 1
      ? (row: Row) => split(columns[0]!.cell(row))
      : (row: Row) => columns.flatMap((column) => split(column.cell(row)));
  const spellings = commonSpellings(rows.flatMap(typed));
  const spelt = new Map<string[], string[]>();
  return (row) => {
    const tags = typed(row);
    return (
      spelt.get(tags) ?? spelt.set(tags, [...new Set(tags.map((tag) => spellings.get(looseName(tag))!))]).get(tags)!
    );
  };
}

async function casesIn(table: DataTable, layout: Layout, context: DatasetContext, problems: string[]): Promise<Case[]> {
  const { grade, readExpected, tools, threshold, taken } = context;
  const graded = layout.expected || layout.fields.length;
  // Under a [grade] that is itself at fault there is no type to read answers by, and the load fails anyway.
  const answerOf = graded && grade ? answerReader(layout, grade, tools, readExpected!) : (): Check[] => [];
  const tagsOf = tagReader(table, layout);
  const needed = [
    ...layout.inputs.filter(() => layout.given),
    ...layout.variables.flatMap(([, column]) => column ?? []),
  ];
  const firstRows = new Map<string, Row>();
  const cases: Case[] = [];
  for (const row of table.rows) {
    const issues: Issue[] = [];
    const add = (message: string): number => issues.push({ path: [], message });
    const lacking = row.values && needed.find((column) => column.cell(row) === undefined);
    let input = layout.input(row) as string | Message[];
    if (lacking) add(`${lacking.name}: missing; add it to this row`);
    else if (layout.inputs.every((column) => isBlank(column.cell(row))))
      add(`${layout.inputs[0]!.name}: empty; give the input, or remove the row`);
    else if (Array.isArray(input) && input.some((item) => isTable(item) && "role" in item))
      validate(inputSchema, input, issues, [layout.inputs[0]!.name]);
    else input = asText(input);

    const own = layout.checks?.cell(row);
    const answered =
      !isBlank(own) && layout.expected?.cell(row) === undefined && !layout.fields.length ? [] : answerOf(row);
    let checks = typeof answered === "string" ? (add(answered), []) : answered;
    if (!isBlank(own)) checks = [...checks, ...(await readChecks([own].flat(), issues, ["checks"], { tools }))];
    if (context.checks.length) checks = [...checks, ...context.checks];
    if (!graded && !issues.length && checks.every((check) => check.weight === 0))
      add("nothing to check; add `expected` or `checks`");

    const given = layout.id && asText(layout.id.cell(row)).trim();
    if (given === "") add(`${layout.id!.name}: empty; give the row an id`);
    else if (given && (taken.has(given) || firstRows.has(given))) {
      const other = firstRows.has(given) ? `the row at ${table.where(firstRows.get(given))}` : "a [[cases]] entry";
      add(`${layout.id!.name}: ${quote(given)} is already the id of ${other}; rename one`);
    } else if (given) firstRows.set(given, row);
    if (issues.length) {
      problems.push(...describeIssues(issues, table.where(row)));
      continue;
    }

    const text = inputText(input);
    const item: Case = { id: given ?? idOf(text.trim()), input, tags: tagsOf(row), checks, threshold };
    if (!given) item.title = `row ${row.number}: ${clip(collapse(text.slice(0, 200)), 48)}`;
    if (layout.variables.length) {
      item.vars = Object.fromEntries(
        layout.variables.map(([name, column]) => [name, column ? column.cell(row) : text]),
      ) as Table;
    }
    if (!isBlank(layout.criteria?.cell(row))) item.criteria = asText(layout.criteria!.cell(row));
    if (!isBlank(layout.reference?.cell(row))) item.reference = layout.reference!.cell(row);
    cases.push(item);
  }
  return cases;
}

// A row's answer cells as checks. What they mean depends on the type of answer, as a case's `expected` does.
import { isTable, type Table, tryJson } from "../../base/json.ts";
import { formatPath, type Issue, type Path } from "../../base/problems.ts";
import { excerpt } from "../../base/text.ts";
import type { Check, Grade, Tool } from "../../suite/types.ts";
import { isBlank, looseName, type Row } from "./columns.ts";
import type { Layout } from "./layout.ts";

export type ReadExpected = (expected: unknown, issues: Issue[], at: Path) => Check[];

/** What a sheet's cell is if it is read as JSON. Spreadsheets write TRUE, and Python True. */
function readAsJson(text: string): unknown {
  if (/^(true|false)$/i.test(text)) return text.length === 4;
  return /^([-\d[{"]|null$)/.test(text) ? tryJson(text) : undefined;
}

/** The known name that a typed one means, or else the typed one. */
const meant = (typed: string, known: string[]): string =>
  known.includes(typed) ? typed : (known.find((name) => looseName(name) === looseName(typed)) ?? typed);

/** What gives a row's checks, or says why it has none. */
export function answerReader(
  layout: Layout,
  grade: Grade,
  tools: Tool[] = [],
  read: ReadExpected,
): (row: Row) => Check[] | string {
  const name = layout.expected?.name ?? layout.fields[0]![1].name;

  /** The row's cells for single fields. `type` reads one that came as text. */
  function fieldsIn(row: Row, known: string[], type: (text: string, field: string) => unknown): Table {
    const pairs = layout.fields.flatMap(([typed, column]) => {
      const [field, value] = [meant(typed, known), column.value(row)];
      return isBlank(value) ? [] : [[field, row.values ? value : type((value as string).trim(), field)]];
    });
    return Object.fromEntries(pairs);
  }

  function checksIn(row: Row, cell: unknown): Check[] | string {
    const text = typeof cell === "string" ? cell.trim() : undefined;
    const whole = text?.startsWith("{") && grade.type !== "text" && grade.type !== "label" ? tryJson(text) : cell;
    const loose: Check[] = [];
    let expected: unknown;
    if (isBlank(cell) && layout.fields.every(([, column]) => isBlank(column.value(row)))) {
      return `${name}: empty; give the right answer, or remove the row`;
    } else if (grade.type === "label") {
      const labels = grade.labels ?? [];
      // Once a column of numbers has a gap in it, pandas writes 1 as 1.0.
      expected =
        text === undefined
          ? cell
          : meant(/^-?\d+\.0$/.test(text) && !labels.includes(text) ? text.slice(0, -2) : text, labels);
    } else if (grade.type === "text") {
      const phrases = (one: unknown): unknown =>
        typeof one === "string" ? (one.startsWith("[") && tryJson(one)) || [one] : one;
      const pairs = layout.fields
        .filter(([, column]) => !isBlank(column.cell(row)))
        .map(([typed, column]) => {
          const field = looseName(typed);
          return [field, field.endsWith("contains") ? phrases(column.cell(row)) : column.cell(row)];
        });
      expected = Array.isArray(cell)
        ? cell
        : { ...(isTable(cell) ? cell : text && { equals: text }), ...Object.fromEntries(pairs) };
    } else if (grade.type === "tool") {
      const tool = meant(text ?? "", [...tools.map((one) => one.name), "none"]);
      const properties = Object(tools.find((one) => one.name === tool)?.parameters.properties);
      const args = fieldsIn(row, Object.keys(properties), (one, field) =>
        [properties[field]?.type].flat().includes("string") ? one : (readAsJson(one) ?? one),
      );
      expected = isTable(whole) ? whole : { tool, args: Object.keys(args).length ? args : undefined };
    } else if (isBlank(cell) || isTable(whole)) {
      const fields = fieldsIn(row, grade.required ?? [], (one, field) => {
        const value = readAsJson(one);
        if (value === undefined || /^[[{"]/.test(one)) return value ?? one;
        // A sheet cannot say whether 42 is a number or text, so either is right.
        loose.push({ on: `answer[${JSON.stringify(field)}]`, one_of: [value, one] });
        return undefined;
      });
      const exact = {
        ...(isTable(whole) && whole),
        ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
      };
      if (loose.length)
        return [{ fields: exact, keys: [...new Set([...(grade.required ?? []), ...Object.keys(fields)])] }, ...loose];
      expected = exact;
    } else
      return `${name}: ${excerpt(text ?? "a list")} is not a JSON object; write one, or give each field a column such as ${name}.total`;

    const issues: Issue[] = [];
    const checks = read(expected, issues, [name]);
    return issues.length ? issues.map(({ path, message }) => `${formatPath(path)}: ${message}`).join("; ") : checks;
  }

  // Most sheets repeat a few answers, whose checks are then read once and shared.
  const known = new Map<unknown, Check[] | string>();
  return (row) => {
    const cell = layout.expected?.cell(row);
    if (layout.fields.length || typeof cell !== "string") return checksIn(row, cell);
    return known.get(cell) ?? known.set(cell, checksIn(row, cell)).get(cell)!;
  };
}

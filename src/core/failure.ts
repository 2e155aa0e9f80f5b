// Whether a table reports a failure. Replies, response bodies, tool calls and spans are all held to this.
import { isTable, type Table } from "../lib/json.ts";

const FAILED = /^(error(ed)?|fail(ed|ure)?|aborted|timed?[_ -]?out|incomplete|[45]\d\d)$/i;
const SUCCEEDED =
  /^(?:(?:status_code_)?(?:ok|unset)|success(?:ful)?|succeeded|completed?|done|finished|output-available|true|[01]|[23]\d\d)$/i;

const SIGNS: [key: RegExp, isFailure: (value: unknown, table: Table) => boolean][] = [
  // Some exceptions, such as Python's TimeoutError, have no text.
  [/^error$/, (value) => !!value || value === ""],
  [/^errors$/, (value, table) => "data" in table && Array.isArray(value) && value.length > 0], // GraphQL
  [/^(error_?(message|text|code|type)|is_?error)$/i, Boolean],
  [/^(success|ok)$/i, (value) => value === false],
  [/^status(_?code)?$/i, (value) => typeof value !== "object" && FAILED.test(`${value}`)],
];

/** The key by which a table reports a failure, if it does. */
export function failureKey(table: Table): string | undefined {
  const keys = Object.keys(table);
  for (const [name, isFailure] of SIGNS) {
    const found = keys.find((key) => name.test(key) && isFailure(table[key], table));
    if (found) return found;
  }
  return undefined;
}

/** Why a call or a span failed. Its `status` can only be about itself, so any that is not known to mean success counts. */
export function errorOf(step: { error?: unknown; status?: unknown; output?: unknown }): unknown {
  const { status, output } = step;
  const key = failureKey(step);
  if (key) return key === "error" || typeof (step as Table)[key] !== "boolean" ? (step as Table)[key] : "error";
  // This is how MCP marks a result. Anything else in an output is the tool's data, such as a payment that failed.
  if (isTable(output) && (output.isError || output.is_error)) return output.content ?? "error";
  const code = isTable(status) ? (status.code ?? status.status_code ?? status.status) : status;
  return code === undefined || code === null || SUCCEEDED.test(String(code)) ? undefined : status;
}

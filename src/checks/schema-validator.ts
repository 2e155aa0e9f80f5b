import { format, Validator } from "@cfworker/json-schema";
import { cached } from "../lib/collections.ts";
import { isTable, type Table, toJson } from "../lib/json.ts";
import { clip } from "../lib/text.ts";

// Pydantic names a UUID's version in its format.
for (const version of "1345678") format[`uuid${version}`] = (text) => format.uuid!(text) && text[14] === version;

const validators = new WeakMap<Table, Validator>();

/** The validator changes its schema, knows no bigint, and would find `constructor` in any ordinary object. */
const bare = (value: unknown): any =>
  JSON.parse(toJson(value), (_, item) => (isTable(item) ? Object.setPrototypeOf(item, null) : item));

/** Why a value does not meet a schema, if it does not. */
export function schemaFault(schema: Table, value: unknown): string | undefined {
  const named = `${schema.$schema}`;
  const draft = named.includes("draft-04") ? "4" : /draft-0[67]/.test(named) ? "7" : "2020-12";
  // By the standard, a schema that names fields and no type lets by whatever is not an object.
  const implied = (schema.properties ?? schema.required) ? { type: "object" } : {};
  const validator = cached(validators, schema, () => new Validator(bare({ ...implied, ...schema }), draft));
  const { valid, errors } = validator.validate(bare(value));
  if (valid) return undefined;
  // The errors run from the outermost inwards, and a `false` schema's own words say nothing.
  const { instanceLocation, error } = errors.findLast(({ keyword }) => keyword !== "false") ?? errors[0]!;
  return `does not fit the schema at ${instanceLocation}: ${clip(error, 200)}`;
}

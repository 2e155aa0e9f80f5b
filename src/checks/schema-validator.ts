import { format, Validator } from "@cfworker/json-schema";
import { cached } from "../lib/collections.ts";
import { isTable, type Table, toJson, valueAt, valuesIn } from "../lib/json.ts";
import { clip } from "../lib/text.ts";

// Pydantic names a UUID's version in its format.
for (const version of "1345678") format[`uuid${version}`] = (text) => format.uuid!(text) && text[14] === version;

const bigints = new WeakMap<Table, bigint[]>();
const validators = new WeakMap<Table, Validator>();

/** The validator changes its schema, knows no bigint, and would find `constructor` in any ordinary object. */
const bare = (value: unknown): any =>
  JSON.parse(toJson(value), (_, item) => (isTable(item) ? Object.setPrototypeOf(item, null) : item));

/** By the standard, a schema that names fields or items and no type lets by whatever is of another type. */
function impliedType(schema: unknown, root: Table, room = 8): unknown {
  if (!isTable(schema) || !room) return undefined;
  const { type, properties, required, items, prefixItems, $ref, allOf, anyOf, oneOf } = schema;
  if (type) return type;
  if (properties ?? required) return "object";
  if (items ?? prefixItems) return "array";
  const typeOf = (each: unknown): unknown => impliedType(each, root, room - 1);
  const target = `${$ref}`.startsWith("#/") && valueAt(root, `${$ref}`.split("/").slice(1));
  const choices = [anyOf ?? oneOf].flat().map(typeOf);
  return [target, allOf].flat().map(typeOf).find(Boolean) ?? (choices.every(Boolean) ? choices.flat() : undefined);
}

/** Given a draft, the validator passes over the keywords of the others. Only draft 4's boolean bounds need it named. */
function validatorOf(schema: Table): Validator {
  const { $schema, ...rest } = schema;
  const isDraft4 = `${$schema}`.includes("draft-04") && /"exclusiveM..imum":[tf]/.test(toJson(schema));
  return new Validator(bare({ ...rest, type: impliedType(schema, schema) }), isDraft4 ? "4" : undefined);
}

const bigintsIn = (value: unknown): bigint[] => valuesIn(value).filter((each) => typeof each === "bigint");

/** The validator rounds integers past 2^53, so it takes one for another that is near it. */
function roundedFault(schema: Table, value: unknown): string | undefined {
  const named = cached(bigints, schema, () => bigintsIn(schema));
  if (!named.length) return undefined;
  const near = bigintsIn(value).find((each) => !named.includes(each) && named.map(Number).includes(Number(each)));
  return near === undefined ? undefined : `does not fit the schema: ${near} is near one of its numbers, but is not it`;
}

/** Why a value does not meet a schema, if it does not. */
export function schemaFault(schema: Table, value: unknown): string | undefined {
  const validator = cached(validators, schema, () => validatorOf(schema));
  const { valid, errors } = validator.validate(bare(value));
  if (valid) return roundedFault(schema, value);
  // The errors run from the outermost inwards, and a `false` schema's own words say nothing.
  const { instanceLocation, error } = errors.findLast(({ keyword }) => keyword !== "false") ?? errors[0]!;
  return `does not fit the schema at ${instanceLocation}: ${clip(error, 200)}`;
}

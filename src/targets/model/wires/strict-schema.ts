import { isTable, type Table } from "../../../lib/json.ts";

const KEPT = new Set(["type", "enum", "const", "description", "title", "required"]);
const BOUNDS = /^(?:(?:exclusiveM|m)(?:in|ax)imum|m(?:in|ax)(?:Length|Items)|multipleOf|pattern|format|\$schema)$/;

/**
 * A schema in the subset that every provider's strict mode takes: objects closed, and bounds left to whoever reads the
 * answer. Undefined where that would forbid an answer that the schema allows, so the model is better left free.
 */
export function strictSchema(schema: unknown): Table | undefined {
  if (!isTable(schema) || !(schema.type || schema.enum || schema.anyOf)) return undefined;
  const { properties, items, anyOf, additionalProperties, ...rest } = schema;
  const keys = Object.keys(rest).filter((key) => !BOUNDS.test(key));
  if (additionalProperties || keys.some((key) => !KEPT.has(key))) return undefined;
  const strict = Object.fromEntries(keys.map((key) => [key, rest[key]]));
  const types = [schema.type].flat();
  if (types.includes("object")) {
    const members = Object.entries(isTable(properties) ? properties : {}).map(([key, member]) => [
      key,
      strictSchema(member),
    ]);
    const required = [schema.required].flat();
    if (!members.length || members.some(([key, member]) => !member || !required.includes(key))) return undefined;
    Object.assign(strict, { properties: Object.fromEntries(members), additionalProperties: false });
  }
  if (types.includes("array") && !(strict.items = strictSchema(items))) return undefined;
  if (Array.isArray(anyOf) && (strict.anyOf = anyOf.map(strictSchema)).includes(undefined)) return undefined;
  return strict;
}

import { toJson } from "./json.ts";

/** SHA-256 of a value's JSON, in hex, cut to `length` digits. Stored runs hold these, so the recipe is fixed. */
export function hashOf(value: unknown, length = 16): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", toJson(value)).slice(0, length);
}

import { toJson } from "./json.ts";

/** SHA-256 in hex, cut to `length` digits. Stored runs hold these, so the recipe is fixed. */
export function hashText(text: string, length = 16): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", text).slice(0, length);
}

export function hashOf(value: unknown, length?: number): string {
  return hashText(toJson(value), length);
}

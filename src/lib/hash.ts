import { toJson } from "./json.ts";

/** Loaded on first use, as many commands hash nothing. */
let crypto: typeof import("node:crypto") | undefined;

/** SHA-256 in hex, cut to `length` digits. Stored runs hold these, so the recipe is fixed. */
export function hashText(text: string, length = 16): string {
  crypto ??= process.getBuiltinModule("node:crypto");
  return crypto.hash("sha256", text).slice(0, length);
}

export function hashOf(value: unknown, length?: number): string {
  return hashText(toJson(value), length);
}

// YAML turns `01234` into 1234 and `1.10` into 1.1. What was typed is kept here, beside the list or table that holds it.

const spellings = new WeakMap<object, Map<string, string>>();

export function remember(holder: object, key: string | number, spelling: string): void {
  spellings.set(holder, (spellings.get(holder) ?? new Map()).set(String(key), spelling));
}

export function spellingAt(holder: object, key: string | number): string | undefined {
  return spellings.get(holder)?.get(String(key));
}

/**
 * The scalar at `holder[key]` as it was typed, or undefined for a list, a table, a null or a missing key.
 * `holder` must be the parser's own object, not a copy.
 */
export function textAt(holder: object, key: string | number): string | undefined {
  const value = (holder as Record<string, unknown>)[key];
  if (typeof value === "string") return value;
  if (value === undefined || typeof value === "object" || typeof value === "function") return undefined;
  return spellingAt(holder, key) ?? String(value);
}

/**
 * Turns numbers and booleans back into the text that was typed, in place: those under the keys given (all keys, if none
 * are), and those directly in a list there. Anything that is not a list or a table is left alone, so call it before
 * validating. What an alias shares changes everywhere; where that matters, read with `textAt`.
 */
export function keepText<T>(holder: T, ...keys: (string | number)[]): T {
  if (typeof holder !== "object" || holder === null) return holder;
  const table = holder as Record<string, unknown>;
  for (const key of keys.length ? keys : Object.keys(table)) {
    const value = table[key];
    if (typeof value === "string") continue;
    const text = textAt(table, key);
    if (text !== undefined) table[key] = text;
    else if (Array.isArray(value)) table[key] = value.map((item, at) => textAt(value, at) ?? item);
  }
  return holder;
}

/** Whether the number at `holder[key]` was written as a float, as `1.0` is and `1` is not. */
export function isFloat(holder: object, key: string | number): boolean {
  const value = (holder as Record<string, unknown>)[key];
  return typeof value === "number" && (!Number.isInteger(value) || /^(?![-+]?0x).*[.eE]/.test(textAt(holder, key)!));
}

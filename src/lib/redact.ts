import { isTable, parseJson, toJson } from "./json.ts";

export type Redact = (text: string) => string;

/** Local servers are given keys such as `x` or `ollama`; hiding those would garble replies and protect nothing. */
const SHORTEST_SECRET = 8;

/** Replaces secrets by value: also where they stand escaped in JSON or in a URL, or were cut short with dots. */
export function redactor(secrets: Iterable<string | undefined>): Redact {
  const real = [...secrets].filter((secret): secret is string => (secret?.length ?? 0) >= SHORTEST_SECRET);
  const spellings = real.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)]);
  const forms = [...new Set(spellings)]
    .sort((a, b) => b.length - a.length)
    .map((form) => [form, form.slice(0, SHORTEST_SECRET)]);
  return (text) => {
    for (const [form, start] of forms as [string, string][]) {
      if (!text.includes(start)) continue;
      text = text.replaceAll(form, "[redacted]");
      for (let length = form.length - 1; length >= SHORTEST_SECRET && text.includes(start); length--) {
        text = text.replaceAll(`${form.slice(0, length)}...`, "[redacted]...");
      }
    }
    return text;
  };
}

/** A value and its JSON, with no secret in either. Strings are redacted one by one, so the JSON stays whole. */
export function redactedJson<T>(value: T, redact: Redact, keep?: Partial<T>): { value: T; json: string } {
  const json = toJson(value);
  if (redact(json) === json) return { value, json };
  const walk = (item: unknown): unknown => {
    if (typeof item === "string") return redact(item);
    if (Array.isArray(item)) return item.map(walk);
    return isTable(item)
      ? Object.fromEntries(Object.entries(item).map(([key, part]) => [redact(key), walk(part)]))
      : item;
  };
  const clean = keep ? { ...(walk(value) as T), ...keep } : (walk(value) as T);
  return { value: clean, json: toJson(clean) };
}

/** A value as it would be read back from a run folder, for comparing with one that was. */
export function asStored<T>(value: T, redact: Redact): T {
  return parseJson(redactedJson(value, redact).json) as T;
}

/** The values of variables that are named like secrets. Agents and scripts are given these, and may echo them. */
export function secretsIn(env: Record<string, string | undefined>): string[] {
  return Object.keys(env).flatMap(
    (name) => (/(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD)$/i.test(name) && env[name]) || [],
  );
}

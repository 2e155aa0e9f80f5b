import { asText } from "../lib/json.ts";
import { clip, quote } from "../lib/text.ts";

/** A value as a reason shows it, cut short. */
export function shown(value: unknown): string {
  return typeof value === "string" ? quote(clip(value)) : clip(quote(value), 120);
}

/** A value as a result keeps it: a small one as it is, a large one as the start of its text. */
export function brief(value: unknown): unknown {
  const text = asText(value);
  return text.length > 200 || typeof value === "bigint" ? clip(text, 200) : value;
}

/** The first few of some names. */
export function listed(names: string[], limit = 12, each = 60): string {
  const more = names.length > limit ? ` and ${names.length - limit} more` : "";
  const first = names.slice(0, limit).map((name) => clip(name, each));
  return first.join(", ") + more;
}

// Parsers keep the last value of a repeated key, which would lose the first.
import { parse } from "lossless-json";
import { SpecError } from "./problems.ts";
import { excerpt } from "./text.ts";

/** How many colons follow a bare quote: one for each key, and one for the rare text that starts with a colon. */
function keysWritten(json: string): number {
  let keys = 0;
  for (let colon = json.indexOf(":"); colon >= 0; colon = json.indexOf(":", colon + 1)) {
    let mark = colon - 1;
    while (json.charCodeAt(mark) <= 32) mark--;
    if (json[mark] !== '"') continue;
    let escapes = 0;
    while (json[mark - escapes - 1] === "\\") escapes++;
    if (escapes % 2 === 0) keys++;
  }
  return keys;
}

function keysKept(value: unknown): number {
  if (typeof value !== "object" || !value) return 0;
  let keys = 0;
  if (Array.isArray(value)) for (const item of value) keys += keysKept(item);
  else for (const key in value) keys += 1 + keysKept((value as Record<string, unknown>)[key]);
  return keys;
}

/**
 * Refuses a key that is given twice with different values. Counting keys is quick, so the text is parsed again, to find
 * the key, only when the value holds fewer keys than the text.
 */
export function refuseRepeats(json: string, value: unknown, file: string, firstLine = 1): void {
  if (keysWritten(json) === keysKept(value)) return;
  const repeats: { key: string; position: number }[] = [];
  parse(json, undefined, { onDuplicateKey: (repeat) => void repeats.push(repeat) });
  let [line, read] = [firstLine, 0];
  const problems = repeats
    .sort((a, b) => a.position - b.position)
    .map(({ key, position }) => {
      for (; read < position; read++) if (json[read] === "\n") line++;
      return `${file}:${line}: the key ${excerpt(key)} is given twice, with different values; remove one`;
    });
  if (problems.length) throw new SpecError(problems);
}

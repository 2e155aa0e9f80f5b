import { parse } from "lossless-json";
import { displayPath, readText } from "./files.ts";
import { parseJson } from "./json.ts";
import { indexLines } from "./lines.ts";
import { messageOf, SpecError } from "./problems.ts";
import { lazyLines, lineAt, refuseDeep, type Source } from "./source.ts";
import { excerpt } from "./text.ts";

/** Why text is not JSON, and where. Runtimes word this differently, and Bun gives no position, so a parser is asked. */
export function jsonFault(text: string): { why: string; line: number } {
  let offset = 0;
  try {
    parse(text, undefined, { onDuplicateKey: () => null });
  } catch (error) {
    offset = Number(/at position (\d+)$/.exec(messageOf(error))?.[1] ?? 0);
  }
  const rest = text.slice(offset, offset + 20).split("\n", 1)[0]!;
  const why = /^[\]}]/.test(rest) && text.slice(0, offset).trimEnd().endsWith(",") ? "a trailing comma" : undefined;
  return { why: why ?? (rest.trim() ? `unexpected ${excerpt(rest)}` : "it ends too soon"), line: lineAt(text, offset) };
}

export function parseJsonSource(text: string, file: string): Source {
  let data: unknown;
  try {
    data = parseJson(text);
  } catch {
    const { why, line } = jsonFault(text);
    throw new SpecError(`${file}:${line}: not valid JSON: ${why}`);
  }
  refuseDeep(data, file);
  return { file, data, lineOf: lazyLines(() => indexLines(text, "json")) };
}

export function readJson(path: string): Source {
  return parseJsonSource(readText(path), displayPath(path));
}

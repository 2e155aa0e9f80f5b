import { parse } from "lossless-json";
import { displayPath, MAX_DEPTH, readText } from "./files.ts";
import { parseJson } from "./json.ts";
import { indexLines } from "./lines.ts";
import { messageOf, SpecError } from "./problems.ts";
import { lazyLines, lineAt, type Source, TOO_DEEP } from "./source.ts";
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

/** Where JSON text first nests past the limit, or -1. Parsing it to find out would take 40 bytes for each bracket. */
function tooDeepAt(text: string): number {
  for (let at = 0, depth = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === 0x5b || code === 0x7b) {
      if (++depth > MAX_DEPTH) return at;
    } else if (code === 0x5d || code === 0x7d) depth--;
    else if (code === 0x22) {
      for (at++; at < text.length && text.charCodeAt(at) !== 0x22; at++) if (text.charCodeAt(at) === 0x5c) at++;
    }
  }
  return -1;
}

/** The value in JSON text that starts on the given line of a file, or a SpecError that says where it is wrong. */
export function parseJsonAt(text: string, file: string, firstLine = 1): unknown {
  const deep = text.length > MAX_DEPTH ? tooDeepAt(text) : -1;
  if (deep >= 0) throw new SpecError(`${file}:${firstLine - 1 + lineAt(text, deep)}: ${TOO_DEEP}`);
  try {
    return parseJson(text);
  } catch {
    const { why, line } = jsonFault(text);
    throw new SpecError(`${file}:${firstLine - 1 + line}: not valid JSON: ${why}`);
  }
}

export function parseJsonSource(text: string, file: string): Source {
  return { file, data: parseJsonAt(text, file), lineOf: lazyLines(() => indexLines(text, "json")) };
}

export function readJson(path: string): Source {
  return parseJsonSource(readText(path), displayPath(path));
}

// JSON and JSONL as every reader takes them. Parsers keep the last value of a repeated key, which would lose the first.
import { parse } from "lossless-json";
import { lineParser, parseJsonSource } from "../base/json-file.ts";
import { SpecError } from "../base/problems.ts";
import { refuseFence, type Source } from "../base/source.ts";
import { excerpt } from "../base/text.ts";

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

/** Counting is quick, so only text that seems to have lost a key is parsed again, to find it. One value given twice loses nothing. */
function refuseRepeats(json: string, value: unknown, file: string, firstLine = 1): void {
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

export function parseJsonFile(text: string, file: string): Source {
  const source = parseJsonSource(text, file);
  refuseRepeats(text.replace(/\r(?!\n)/g, "\n"), source.data, file);
  return source;
}

/** Hands over the value on each line of JSONL. A bad line goes to `problems`, so that it hides no other. */
export function readJsonLines(
  text: string,
  file: string,
  problems: string[],
  take: (value: unknown, line: number) => void,
): void {
  refuseFence(text, file);
  const parseLine = lineParser(text, file);
  const lines = text.split(text.includes("\r") ? /\r\n?|\n/ : "\n");
  for (let number = 1; number <= lines.length; number++) {
    let line = lines[number - 1]!;
    if (!line.trim()) continue;
    // Files that were joined end to end hold a BOM at each seam.
    if (line[0] === "\ufeff") line = line.slice(1);
    try {
      const value = parseLine(line, number);
      refuseRepeats(line, value, file, number);
      take(value, number);
    } catch (error) {
      if (!(error instanceof SpecError)) throw error;
      if (/^[[{]$/.test(line.trim()))
        throw new SpecError(
          `${file}:${number}: JSONL holds one whole row on each line; if this is JSON, name it .json`,
        );
      for (const problem of error.problems) problems.push(problem);
    }
  }
}

import { parseJsonAt, refuseRepeats } from "../lib/json-file.ts";
import { tooDeep } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { refuseFence } from "../lib/source.ts";

/** `parseJsonAt` for the many lines of one text, which spares the usual line both of its scans. */
function lineParser(text: string, file: string): (line: string, number: number) => unknown {
  if (/[:,[]\s*-?\d{16}/.test(text)) return (line, number) => parseJsonAt(line, file, number);
  return (line, number) => {
    try {
      // Only a line with a second bracket can nest, and only a long one is costly to parse before that is known.
      const flat = !line.includes("[") && !line.includes("{", 1);
      const value: unknown = line.length < 2 ** 16 ? JSON.parse(line) : undefined;
      if (value !== undefined && (flat || !tooDeep(value))) return value;
    } catch {
      // The careful way says what is wrong.
    }
    return parseJsonAt(line, file, number);
  };
}

/** Hands over the value on each line of JSONL. A bad line goes to `problems`, so that it hides no other. Returns the number of the last line. */
export function readJsonLines(
  text: string,
  file: string,
  problems: string[],
  take: (value: unknown, line: number, json: string) => void,
  firstLine = 1,
): number {
  if (firstLine === 1) refuseFence(text, file);
  const parseLine = lineParser(text, file);
  const lines = text.split(text.includes("\r") ? /\r\n?|\n/ : "\n");
  const lastLine = firstLine + lines.length - 1;
  for (let number = firstLine; number <= lastLine; number++) {
    let line = lines[number - firstLine]!;
    if (!line.trim()) continue;
    // Files that were joined end to end hold a BOM at each seam.
    if (line[0] === "\ufeff") line = line.slice(1);
    try {
      const value = parseLine(line, number);
      refuseRepeats(line, value, file, number);
      take(value, number, line);
    } catch (error) {
      if (!(error instanceof SpecError)) throw error;
      if (/^[[{]$/.test(line.trim()))
        throw new SpecError(
          `${file}:${number}: JSONL holds one whole row on each line; if this is JSON, name it .json`,
        );
      for (const problem of error.problems) problems.push(problem);
    }
  }
  return lastLine;
}

import { displayPath, readText } from "../lib/files.ts";
import { parseJsonAt, parseJsonSource, refuseRepeats } from "../lib/json-file.ts";
import { SpecError } from "../lib/problems.ts";
import { refuseFence, type Source } from "../lib/source.ts";
import { parseYaml } from "../lib/yaml/index.ts";

/** A JSON or YAML file, by its extension. */
export function readSource(path: string, text: string = readText(path)): Source {
  return (/\.json$/i.test(path) ? parseJsonSource : parseYaml)(text, displayPath(path));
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
  const lines = text.split(/\r\n?|\n/);
  const lastLine = firstLine + lines.length - 1;
  for (let number = firstLine; number <= lastLine; number++) {
    let line = lines[number - firstLine]!;
    if (!line.trim()) continue;
    // Files that were joined end to end hold a BOM at each seam.
    if (line[0] === "\ufeff") line = line.slice(1);
    try {
      const value = parseJsonAt(line, file, number);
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

/** One row of a file as a source of its own. */
export const rowSource = (file: string, data: unknown, line: number): Source => ({ file, data, lineOf: () => line });

export function sourcesInLines(path: string, problems: string[], text: string = readText(path)): Source[] {
  const file = displayPath(path);
  const sources: Source[] = [];
  readJsonLines(text, file, problems, (data, line) => sources.push(rowSource(file, data, line)));
  return sources;
}

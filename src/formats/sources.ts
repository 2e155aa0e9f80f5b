import { displayPath, readText } from "../lib/files.ts";
import { parseJsonSource } from "../lib/json-file.ts";
import type { Source } from "../lib/source.ts";
import { parseYaml } from "../lib/yaml/index.ts";
import { readJsonLines } from "./json-lines.ts";

/** A JSON or YAML file, by its extension. */
export function readSource(path: string, text: string = readText(path)): Source {
  return (/\.json$/i.test(path) ? parseJsonSource : parseYaml)(text, displayPath(path));
}

/** One row of a file as a source of its own. */
export const rowSource = (file: string, data: unknown, line: number): Source => ({ file, data, lineOf: () => line });

export function sourcesInLines(path: string, problems: string[], text: string = readText(path)): Source[] {
  const file = displayPath(path);
  const sources: Source[] = [];
  readJsonLines(text, file, problems, (data, line) => sources.push(rowSource(file, data, line)));
  return sources;
}

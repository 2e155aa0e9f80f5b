import { MAX_DEPTH } from "./files.ts";
import { tooDeep } from "./json.ts";
import { describeIssues, type Issue, type Path, SpecError } from "./problems.ts";

/** A parsed file that can still say on which line a value stood. */
export interface Source<T = unknown> {
  /** The file's name as messages show it. */
  file: string;
  data: T;
  /** The line of the value at a path, or of its nearest parent. */
  lineOf(path: Path): number | undefined;
}

/** A source's issues as `file:line: path: message` lines. */
export function problemsIn(source: Source, issues: Issue[]): string[] {
  return describeIssues(issues, source.file, source.lineOf);
}

export const TOO_DEEP: string = `nested deeper than the limit of ${MAX_DEPTH} levels; flatten it`;

export function refuseDeep(data: unknown, file: string): void {
  if (tooDeep(data)) throw new SpecError(`${file}: ${TOO_DEEP}`);
}

export const pathKey = (path: Path): string => path.join("\0");

/** A fence that was copied from a chat or a page along with the text. Parsers blame some other line. */
export function refuseFence(text: string, file: string): void {
  const at = text.search(/\S/);
  if (/^(```|~~~)/.test(text.slice(at, at + 3)))
    throw new SpecError(`${file}:${lineAt(text, at)}: this is Markdown; remove the code fence around it`);
}

/** The line of an offset, from 1. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

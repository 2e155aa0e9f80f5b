// The files that there are to lint under a path.
import { basename, resolve } from "node:path";
import { displayPath, kindAt } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import { filesUnder } from "../lib/walk.ts";

const PROMPT = /\.(?:mdx?|markdown|txt|prompty?|j2|jinja2?|njk|hbs|handlebars|mustache|liquid)$/i;
const NOT_A_PROMPT =
  /^(?:readme|changelog|changes|history|licen[sc]e|notice|contributing|code_of_conduct|requirements(?:[-_]\w+)?|robots)\.(?:md|txt)$/i;
const OTHER_TOML = /^(?:validia(?:\..+)?|pyproject|lint-ignore)\.toml$/;

export const isSuiteFile = (path: string): boolean => /\.toml$/i.test(path);

/** Whether a file is prose by its name. In source code or data, a word in capitals may be a name or a value. */
export const isProseFile = (path: string): boolean => PROMPT.test(path) || !basename(path).includes(".");

function isWorthLinting(path: string): boolean {
  const name = basename(path);
  return name === "suite.toml" || name === "tools.json" || (PROMPT.test(name) && !NOT_A_PROMPT.test(name));
}

/** A file as it is, a folder's suites and prompt files, or what matches a glob that no shell has expanded. */
export async function expand(typed: string, cwd: string): Promise<string[]> {
  const path = resolve(cwd, typed);
  const kind = kindAt(path);
  if (!kind && /[*?{]/.test(typed)) {
    const { files } = await (await import("../formats/discover.ts")).discover(typed, [], cwd);
    if (files.length) return files;
    throw new SpecError(`${typed}: no file matches; correct the pattern`);
  }
  if (OTHER_TOML.test(basename(path)))
    throw new SpecError(`${displayPath(path)}: holds settings; name a prompt, a suite or their folder`);
  const files = kind === "folder" ? filesUnder(path).filter(isWorthLinting) : [path];
  if (files.length) return files;
  throw new SpecError(
    `${displayPath(path)}: no suite.toml and no .md, .txt or .prompt file in this folder; name the files`,
  );
}

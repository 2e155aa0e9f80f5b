// The files that a path on the command line stands for.
import { basename, dirname, resolve } from "node:path";
import { discover, filesAt } from "../formats/discover.ts";
import { isCodeSuite } from "../formats/load.ts";
import { displayPath, kindAt } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import { some } from "../lib/text.ts";
import { filesUnder } from "../lib/walk.ts";
import { CODE_OR_DATA } from "./prompt-file.ts";

const PROMPT = /\.(?:mdx?|markdown|txt|prompty?|j2|jinja2?|njk|hbs|handlebars|mustache|liquid)$/i;
const NOT_A_PROMPT =
  /^(?:readme|changelog|changes|history|licen[sc]e|notice|contributing|code_of_conduct|requirements(?:[-_]\w+)?|robots)\.(?:md|txt)$/i;
const SETTINGS_FILE = /^(?:validia(?:\..+)?|pyproject|lint-ignore)\.toml$/;

export const isTomlSuite = (path: string): boolean => /\.toml$/i.test(path);

export interface FoundFiles {
  files: string[];
  /** What a folder holds that lint does not read, though the user may expect it to. */
  skipped: string[];
}

const isPromptOrTools = (name: string): boolean =>
  name === "tools.json" || (PROMPT.test(name) && !NOT_A_PROMPT.test(name));

/** Such as `system_prompt.py` or `prompts/triage.yaml`. Code and data are read only when they are named. */
const mayHoldPrompt = (file: string): boolean =>
  CODE_OR_DATA.test(file) && (/prompt/i.test(basename(file)) || /^prompts?$/i.test(basename(dirname(file))));

function filesIn(folder: string, cwd: string): FoundFiles {
  const suites = new Set(discover(folder, [], cwd).files);
  const found: FoundFiles = { files: [], skipped: [] };
  for (const file of filesUnder(folder)) {
    if (suites.has(file) ? isTomlSuite(file) : isPromptOrTools(basename(file))) found.files.push(file);
    else if (suites.has(file) || mayHoldPrompt(file)) found.skipped.push(file);
  }
  if (found.files.length) return found;
  const skipped = found.skipped.map((file) => displayPath(file));
  const problem = "no suite.toml and no .md, .txt or .prompt file in this folder; name the files";
  throw new SpecError(`${displayPath(folder)}: ${problem}${skipped.length ? ` (not read: ${some(skipped, 5)})` : ""}`);
}

function refusal(file: string): string | undefined {
  if (SETTINGS_FILE.test(basename(file))) return "holds settings; name a prompt, a suite or their folder";
  if (isCodeSuite(file))
    return "not read, since it is a suite in code and lint executes nothing; name its prompt's file instead";
  return undefined;
}

/** A file as it is, a folder's suites and prompt files, or what matches a glob that no shell has expanded. */
export function findFiles(typed: string, cwd: string): FoundFiles {
  const path = resolve(cwd, typed);
  if (kindAt(path) === "folder") return filesIn(path, cwd);
  const files = !kindAt(path) && /[*?{]/.test(typed) ? filesAt(typed, cwd) : [path];
  if (!files.length) throw new SpecError(`${typed}: no file matches; correct the pattern`);
  const problems = files.filter(refusal).map((file) => `${displayPath(file)}: ${refusal(file)}`);
  if (problems.length) throw new SpecError(problems);
  return { files, skipped: [] };
}

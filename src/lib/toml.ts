import { parseTOML } from "confbox/toml";
import { parse, type TomlError } from "smol-toml";
import { displayPath, readText } from "./files.ts";
import type { Table } from "./json.ts";
import { linesOf } from "./lines.ts";
import { messageOf, SpecError } from "./problems.ts";
import { lineAt, refuseDeep, refuseFence, type Source, TOO_DEEP } from "./source.ts";

/** Common mistakes in TOML, each with its cure. The parser's own words rarely say what to do. */
const MISTAKES: [RegExp, string][] = [
  [/^```/, "remove the code fence"],
  [/[=[,]\s*[“”‘’]/, 'use straight quotes (") around text, not curly ones'],
  [/^\s*[\w-]+\s*:/, "write `key = value`: TOML uses `=`, not `:`"],
  [
    /"[^"]*\\[^btnfru"\\U]/,
    "a backslash inside double quotes starts an escape; use single quotes for patterns and paths",
  ],
  [/=\s*(True|False|TRUE|FALSE)\b/, "write true and false in lower case"],
  [/[=[,]\s*(?!true\b|false\b)[A-Za-z][^"'=]*$/, "put text in quotes"],
  [/\u00a0/, "replace the non-breaking space with a plain one"],
];

const KEY = String.raw`(?:[\w-]+|"[^"\n]*"|'[^'\n]*')`;

/** A key of thousands of dotted parts. Each part nests a table, but the parser limits only the nesting of brackets. */
const ENDLESS_KEY = new RegExp(String.raw`(?:^|[{,])[ \t[]{0,99}(?:${KEY}[ \t]*\.[ \t]*){2000}`, "m");

/** confbox refuses an integer past 2^53, such as a long id, and passes no options to smol-toml, which can keep one. */
function parseTable(text: string): Table {
  try {
    return parseTOML(text);
  } catch (error) {
    if (!messageOf(error).includes("losslessly")) throw error;
    return parse(text, { integersAsBigInt: "asNeeded" });
  }
}

const isTomlError = (error: unknown): error is TomlError => error instanceof Error && "codeblock" in error;

/** Line ends are made LF first, so that a Windows checkout gives the same multi-line strings. */
export function parseToml(raw: string, file: string): Source<Table> {
  const text = raw.replace(/\r\n?/g, "\n");
  const endless = text.search(ENDLESS_KEY);
  if (endless >= 0) throw new SpecError(`${file}:${lineAt(text, endless)}: ${TOO_DEEP}`);
  try {
    const data = parseTable(text);
    refuseDeep(data, file);
    return { file, data, lineOf: linesOf(text, "toml") };
  } catch (error) {
    if (!isTomlError(error)) throw error;
    refuseFence(text, file);
    const why = error.message.split("\n", 1)[0]!.replace("Invalid TOML document: ", "");
    if (why.includes("excessively nested")) throw new SpecError(`${file}:${error.line}: ${TOO_DEEP}`);
    const line = (text.split("\n", error.line).at(-1) ?? "").slice(0, 1000);
    const cure = MISTAKES.find(([pattern]) => pattern.test(line))?.[1];
    throw new SpecError(`${file}:${error.line}: not valid TOML: ${why}${cure ? `; ${cure}` : ""}`);
  }
}

export function readToml(path: string): Source<Table> {
  return parseToml(readText(path), displayPath(path));
}

import { parse, TomlError } from "smol-toml";
import { displayPath, readText } from "./files.ts";
import type { Table } from "./json.ts";
import { indexLines } from "./lines.ts";
import { SpecError } from "./problems.ts";
import { lazyLines, lineAt, refuseDeep, refuseFence, type Source, TOO_DEEP } from "./source.ts";

/** Slips that people make in TOML, each with its cure. The parser's own words rarely say what to do. */
const SLIPS: [RegExp, string][] = [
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

/** Each dot of a key opens a table, and the parser counts only brackets. No text in a string runs on like this. */
const ENDLESS_KEY = new RegExp(String.raw`(?:^|[{,])[ \t[]{0,99}(?:${KEY}[ \t]*\.[ \t]*){2000}`, "m");

/** Only a line of this length can hold such a key, and measuring lines is ten times as quick as searching them. */
function hasLongLine(text: string): boolean {
  for (let start = 0, end; start < text.length; start = end + 1) {
    end = text.indexOf("\n", start);
    if (end < 0) end = text.length;
    if (end - start > 4000) return true;
  }
  return false;
}

/**
 * Parses TOML with smol-toml, the parser inside confbox, called directly because only so does it keep integers past
 * 2^53. Line ends are made LF first, so that a Windows checkout gives the same multi-line strings.
 */
export function parseToml(raw: string, file: string): Source<Table> {
  const text = raw.replace(/\r\n?/g, "\n");
  const endless = hasLongLine(text) ? text.search(ENDLESS_KEY) : -1;
  if (endless >= 0) throw new SpecError(`${file}:${lineAt(text, endless)}: ${TOO_DEEP}`);
  try {
    const data = parse(text, { integersAsBigInt: "asNeeded" });
    refuseDeep(data, file);
    return { file, data, lineOf: lazyLines(() => indexLines(text, "toml")) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    refuseFence(text, file);
    const why = error.message.split("\n", 1)[0]!.replace("Invalid TOML document: ", "");
    if (why.includes("excessively nested")) throw new SpecError(`${file}:${error.line}: ${TOO_DEEP}`);
    const line = (text.split("\n", error.line).at(-1) ?? "").slice(0, 1000);
    const cure = SLIPS.find(([slip]) => slip.test(line))?.[1];
    throw new SpecError(`${file}:${error.line}: not valid TOML: ${why}${cure ? `; ${cure}` : ""}`);
  }
}

export function readToml(path: string): Source<Table> {
  return parseToml(readText(path), displayPath(path));
}

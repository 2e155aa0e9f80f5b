import { appendFileSync, chmodSync, realpathSync, statSync, truncateSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Suite } from "../core/types.ts";
import { inMemory } from "../formats/library.ts";
import { parseSuite } from "../formats/suite/read.ts";
import { decodeText, displayPath, kindAt, readBytes, unwritable, writeAtomic } from "../lib/files.ts";
import { withLock } from "../lib/lock.ts";
import { collect, SpecError } from "../lib/problems.ts";
import { tomlEntry, tomlValue } from "../lib/toml-text.ts";
import { parseToml } from "../lib/toml.ts";
import { type CaseSpec, caseTable, parseCaseSpec, refuseReaching } from "./specs.ts";

/** The TOML file that a suite's path or folder names. */
export function suiteFile(path: string): string {
  if (typeof path !== "string") throw new SpecError("path: expected the path of a suite.toml, such as `suite.path`");
  const file = resolve(kindAt(path) === "folder" ? join(path, "suite.toml") : path);
  if (!kindAt(file)) throw new SpecError(`${displayPath(file)}: no such file`);
  if (!/\.toml$/i.test(file)) throw new SpecError(`${displayPath(file)}: cases can be added to a suite.toml only`);
  return file;
}

/** Whether the start of a file is whole TOML that has its cases. */
function parses(start: string): boolean {
  try {
    return parseToml(start, "").data.cases !== undefined;
  } catch {
    return false;
  }
}

/** Where the `]` of a `cases = [...]` list stands. Only there does the text so far parse as a whole file. */
function inlineEnd(text: string): number | undefined {
  if (!/^[ \t]*["']?cases["']?[ \t]*=[ \t]*\[/m.test(text)) return undefined;
  const { data, lineOf } = parseToml(text, "");
  if (!Array.isArray(data.cases)) return undefined;
  const lines = text.split("\n");
  if (lines[lineOf(["cases"])! - 1]!.trimStart().startsWith("[")) return undefined;
  const from = lines.slice(0, lineOf(["cases", data.cases.length - 1])! - 1).join("\n").length;
  for (let at = text.indexOf("]", from); at >= 0; at = text.indexOf("]", at + 1)) {
    if (parses(text.slice(0, at + 1))) return at;
  }
  return undefined;
}

/** The file's text with one more case, and all else as it was. */
function withCase(text: string, spec: CaseSpec): string {
  const ended = (lines: string): string => (/^[^\n]*\r\n/.test(text) ? lines.replaceAll("\n", "\r\n") : lines);
  const end = inlineEnd(text);
  if (end === undefined) {
    const gap = /(^|\n\r?\n)$/.test(text.slice(-3)) ? "" : text.endsWith("\n") ? "\n" : "\n\n";
    return text + ended(gap + tomlEntry("cases", caseTable(spec)));
  }
  // TOML does not let [[cases]] extend a list that was written inline.
  const item = tomlValue(caseTable(spec));
  // The last item may lack its comma. Braces in text and comments are told from its own by parsing.
  const before = text
    .slice(0, end)
    .replace(/\}(?=(\s|#.*\r?\n)*$)/g, (brace, _, at: number) => (parses(`${text.slice(0, at)}}]`) ? "}," : brace));
  const [, indent] = /\n([ \t]*)$/.exec(before.slice(-200)) ?? [];
  return (
    before +
    (indent === undefined ? `${before.endsWith(",") ? " " : ""}${item}` : ended(`  ${item},\n${indent}`)) +
    text.slice(end)
  );
}

/** The suite as it would be with one more case, loaded, and its text. Nothing is written. */
export async function draftCase(file: string, text: string, spec: CaseSpec): Promise<{ suite: Suite; text: string }> {
  const problems: string[] = [];
  const draft = await collect(problems, async () => {
    const next = withCase(text, spec);
    return { suite: inMemory(await parseSuite(next, file, {}, { answered: true })), text: next };
  });
  if (draft) return draft;
  // The new case has no line yet, so its problems point into the spec.
  const { cases } = parseToml(text, displayPath(file)).data;
  const place = new RegExp(`^.*?:\\d+: cases\\[${Array.isArray(cases) ? cases.length : 0}\\](\\.|: )`);
  throw new SpecError(problems.map((problem) => problem.replace(place, "")));
}

/** Adds a case that is made from the file's text, with no other writer in between. Only a trusted one may run code. */
export function appendCase(path: string, make: (text: string) => CaseSpec, trusted = false): Promise<Suite> {
  const file = suiteFile(path);
  const real = realpathSync(file);
  return withLock(real, async () => {
    const bytes = readBytes(file);
    const old = decodeText(bytes, displayPath(file));
    const spec = make(old);
    const { suite, text } = await draftCase(file, old, spec);
    if (!trusted) await refuseReaching([spec], () => []);
    if (!text.startsWith(old)) {
      const { mode } = statSync(real);
      writeAtomic(real, bytes.toString("utf8", 0, bytes.length - Buffer.byteLength(old)) + text);
      chmodSync(real, mode);
      return suite;
    }
    try {
      appendFileSync(real, text.slice(old.length));
    } catch (error) {
      if (statSync(real).size > bytes.length) truncateSync(real, bytes.length);
      throw error;
    }
    return suite;
  }).catch((error) => Promise.reject(unwritable(error, file)));
}

/** Appends a case to a suite.toml, and only if the suite then loads. Comments, layout and line ends are kept. */
export async function addCase(path: string, spec: CaseSpec): Promise<Suite> {
  const checked = parseCaseSpec(spec);
  return appendCase(path, () => checked);
}

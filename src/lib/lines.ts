import { once } from "./collections.ts";
import { tryJson } from "./json.ts";
import type { Path } from "./problems.ts";
// Libraries that give positions were tried: toml-eslint-parser overflows the stack on a long string, and jsonc-parser
// does not load from a bundle for Node. The text has already parsed, so this scan has no errors to handle.
import { pathKey, type Source } from "./source.ts";

/** Strings, comments, punctuation and bare words. JSON's tokens are among TOML's, so one scan serves both. */
const TOKEN =
  /"""(?:[^"\\]+|\\[^]|"(?!""))*"{3,5}|'''[^]*?'{3,5}|"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*'|#.*|[\n[\]{}=,.:]|[^\s[\]{}=,.:#"']+/g;

function unquoted(key: string): string {
  if (!/^["']/.test(key)) return key;
  return (key[0] === '"' && key.includes("\\") && (tryJson(key) as string | undefined)) || key.slice(1, -1);
}

/** The line of every key and list item, by path, in TOML or JSON text. */
function indexLines(text: string, syntax: "toml" | "json"): Map<string, number> {
  const lines = new Map<string, number>();
  const tokens = new RegExp(TOKEN);
  let line = 1;
  let token: string | undefined = "";

  function next(): void {
    for (let at = token!.indexOf("\n"); at >= 0; at = token!.indexOf("\n", at + 1)) line++;
    token = tokens.exec(text)?.[0];
  }
  function skipBlank(): void {
    while (token === "\n" || token === "," || token?.startsWith("#")) next();
  }
  function mark(path: Path): Path {
    if (!lines.has(pathKey(path))) lines.set(pathKey(path), line);
    return path;
  }
  /** The parts of a dotted key, up to the `=`, `:` or `]` after it. */
  function keys(): string[] {
    const names: string[] = [];
    for (; token !== undefined && !"=:]".includes(token); next()) {
      if (token !== "." && token !== "\n") names.push(unquoted(token));
    }
    return names;
  }
  /** `key = value`, in the table at this path. */
  function entry(table: Path): void {
    const path = keys().reduce((parent: Path, key) => mark([...parent, key]), table);
    next();
    skipBlank();
    value(path);
  }
  function value(path: Path): void {
    const close = token === "[" ? "]" : token === "{" ? "}" : undefined;
    if (!close) {
      while (token !== undefined && !",]}\n".includes(token)) next();
      return;
    }
    next();
    for (let index = 0; skipBlank(), token !== undefined && token !== close; index++) {
      if (close === "]") value(mark([...path, index]));
      else entry(path);
    }
    next();
  }

  /** For each list of tables, the index of its latest `[[entry]]`, which the headers after it refer to. */
  const lastIndex = new Map<string, number>();
  function header(): Path {
    next();
    const repeated = token === "[";
    if (repeated) next();
    const names = keys();
    while (token === "]") next();
    return names.reduce((parent: Path, key, at) => {
      const path = mark([...parent, key]);
      const id = pathKey(path);
      if (repeated && at === names.length - 1) lastIndex.set(id, (lastIndex.get(id) ?? -1) + 1);
      return lastIndex.has(id) ? mark([...path, lastIndex.get(id)!]) : path;
    }, []);
  }

  next();
  let table: Path = [];
  for (skipBlank(); token !== undefined; skipBlank()) {
    if (syntax === "json") value([]);
    else if (token === "[") table = header();
    else entry(table);
  }
  return lines;
}

/** A source's `lineOf`. The text is indexed on first use, so that only a failed load pays for it. */
export function linesOf(text: string, syntax: "toml" | "json"): Source["lineOf"] {
  const lines = once(() => indexLines(text, syntax));
  return function lineOf(path): number | undefined {
    return path.length ? (lines().get(pathKey(path)) ?? lineOf(path.slice(0, -1))) : undefined;
  };
}

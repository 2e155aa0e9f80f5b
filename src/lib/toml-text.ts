// TOML as a person would write it. Libraries put multi-line text on one line and spread small tables over many.
import { isTable, type Table } from "./json.ts";
import { formatPath, type Path, SpecError } from "./problems.ts";

const WIDTH = 100;
const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\" };

/** What TOML forbids in a string, and what would be invisible or misleading in an editor. Line feeds aside. */
const HIDDEN = /[\0-\t\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]/g;

const escape = (c: string): string => ESCAPES[c] ?? `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`;

function refuse(at: Path, why: string): never {
  throw new SpecError(at.length ? `${formatPath(at)}: ${why}` : why);
}

function tomlString(text: string, at: Path, multiline: boolean): string {
  if (/\p{Surrogate}/u.test(text)) refuse(at, "holds half of a surrogate pair, which UTF-8 cannot store; remove it");
  const literal = text.search(HIDDEN) < 0;
  if (multiline && text.includes("\n")) {
    if (literal && text.includes("\\") && !/'''|'$/.test(text)) return `'''\n${text}'''`;
    return `"""\n${text.replace(/\\|"(?="|$)/g, escape).replace(HIDDEN, escape)}"""`;
  }
  if (literal && /["\\]/.test(text) && !/['\n]/.test(text)) return `'${text}'`;
  return `"${text.replace(/["\\\n]/g, escape).replace(HIDDEN, escape)}"`;
}

function tomlKey(key: string): string {
  return /^[\w-]+$/.test(key) ? key : tomlString(key, [], false);
}

const entriesOf = (table: Table): [string, unknown][] => Object.entries(table).filter(([, item]) => item !== undefined);

function inline(value: unknown, at: Path): string {
  if (typeof value === "string") return tomlString(value, at, false);
  if (typeof value === "boolean" || typeof value === "bigint") return String(value);
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
    // Written as digits, a float this large would come back as an exact integer.
    return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
  }
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return `[${value.map((item, index) => inline(item, [...at, index])).join(", ")}]`;
  if (!isTable(value)) refuse(at, "TOML has no null; give a value, or leave it out");
  const pairs = entriesOf(value).map(([key, item]) => `${tomlKey(key)} = ${inline(item, [...at, key])}`);
  return pairs.length ? `{ ${pairs.join(", ")} }` : "{}";
}

/** Any value. A null, at any depth, is a SpecError that names its path under `at`. */
export function tomlValue(value: unknown, at: Path = []): string {
  if (typeof value === "string") return tomlString(value, at, true);
  if (!Array.isArray(value)) return inline(value, at);
  const items = value.map((item, index) => inline(item, [...at, index]));
  const line = `[${items.join(", ")}]`;
  const tall = line.length > WIDTH || (value.length > 1 && value.some(isTable));
  return tall ? `[\n${items.map((item) => `  ${item},\n`).join("")}]` : line;
}

/** A `key = value` line for each entry, leaving out undefined ones. Nested tables are written inline. */
export function tomlPairs(table: Table, at: Path = []): string {
  return entriesOf(table)
    .map(([key, value]) => `${tomlKey(key)} = ${tomlValue(value, [...at, key])}\n`)
    .join("");
}

function tomlTable(path: string[], table: Table): string {
  return `[${path.map(tomlKey).join(".")}]\n${tomlPairs(table, path)}`;
}

/** One `[[name]]` entry, such as a case. */
export function tomlEntry(name: string, table: Table, at: Path = []): string {
  return `[[${tomlKey(name)}]]\n${tomlPairs(table, at)}`;
}

/** A whole file: plain keys, then each table as `[name]` and each list of tables as `[[name]]` entries. */
export function tomlDocument(document: Table): string {
  const plain: [string, unknown][] = [];
  const blocks: string[] = [];
  for (const [key, value] of entriesOf(document)) {
    if (Array.isArray(value) && value.length && value.every(isTable)) {
      for (const [index, entry] of value.entries()) blocks.push(tomlEntry(key, entry, [key, index]));
    } else if (!isTable(value)) plain.push([key, value]);
    else if (entriesOf(value).length && entriesOf(value).every(([, item]) => isTable(item))) {
      for (const [name, table] of entriesOf(value)) blocks.push(tomlTable([key, name], table as Table));
    } else blocks.push(tomlTable([key], value));
  }
  return [tomlPairs(Object.fromEntries(plain)), ...blocks].filter(Boolean).join("\n");
}

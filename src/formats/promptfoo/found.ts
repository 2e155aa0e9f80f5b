// Values in a promptfoo config that remember where they stood, across `$ref` and `file://`.
import { readdirSync } from "node:fs";
import { dirname, extname, join, resolve } from "node:path";
import picomatch from "picomatch";
import { displayPath, kindAt, MAX_DEPTH, readText } from "../../base/files.ts";
import { isTable, type Table } from "../../base/json.ts";
import { readJson } from "../../base/json-file.ts";
import { formatPath, type Path, SpecError } from "../../base/problems.ts";
import { type Source, TOO_DEEP } from "../../base/source.ts";
import { suggest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { readYaml, textAt } from "../../base/yaml.ts";

export interface Found {
  /** A number or boolean whose spelling would be lost, as 01234's would, is that text. */
  value: unknown;
  /** The value as parsed, for where a number is expected. */
  parsed: unknown;
  source: Source;
  path: Path;
  /** The folder of its file. */
  dir: string;
  depth: number;
  /** Shared by all that come from one config, so that references cannot multiply it without end. */
  budget: { steps: number };
}

/** Something that is fine in promptfoo and has no equal here. `--skip-unsupported` leaves out the part that throws it. */
export class Unsupported extends Error {}

export function placeOf({ source, path }: Found): string {
  const line = source.lineOf(path);
  return [line ? `${source.file}:${line}` : source.file, formatPath(path)].filter(Boolean).join(": ");
}

export function refuse(found: Found, why: string): never {
  throw new Unsupported(`${placeOf(found)}: ${why}`);
}

function broken(found: Found, why: string): never {
  throw new SpecError(`${placeOf(found)}: ${why}`);
}

export function rootOf(source: Source, dir: string, from?: Found): Found {
  return {
    value: source.data,
    parsed: source.data,
    source,
    path: [],
    dir,
    depth: (from?.depth ?? 0) + 1,
    budget: from?.budget ?? { steps: 0 },
  };
}

export function readData(path: string, from?: Found): Found {
  return rootOf(extname(path) === ".json" ? readJson(path) : readYaml(path), dirname(path), from);
}

/** What is under a key, with any `$ref` followed. A null counts as absent. */
export function at(parent: Found, key: string | number): Found {
  const holder = parent.value;
  const has = typeof holder === "object" && holder !== null && Object.hasOwn(holder, key);
  const parsed = (has ? (holder as Table)[key] : undefined) ?? undefined;
  const typed = has ? textAt(holder, key) : undefined;
  const value = typed === undefined || typed === String(parsed) || typeof parsed === "boolean" ? parsed : typed;
  const found = { ...parent, value, parsed, path: [...parent.path, key], depth: parent.depth + 1 };
  if (found.depth > MAX_DEPTH)
    broken({ ...found, path: found.path.slice(0, 4) }, `refers to itself, or is ${TOO_DEEP}`);
  return isTable(value) && typeof value.$ref === "string" ? follow(found, value.$ref) : found;
}

function follow(from: Found, reference: string): Found {
  const [file, pointer = ""] = reference.split("#");
  // Reading a file again costs as much as many steps.
  if ((from.budget.steps += file ? 10 : 1) > 300_000)
    broken(from, "references multiply this config past any sane size; use fewer");
  if (/^https?:/.test(reference)) refuse(from, "a $ref to an address is not fetched; save the file beside the config");
  const root = file ? readData(existing(from, file, from.dir), from) : rootOf(from.source, from.dir, from);
  const found = pointer
    .split("/")
    .slice(1)
    .reduce((parent, key) => at(parent, key.replaceAll("~1", "/").replaceAll("~0", "~")), root);
  return found.value === undefined ? broken(from, `$ref ${quote(reference)} leads nowhere; correct it`) : found;
}

/** A list's items; anything else is a list of one. */
export function itemsOf(found: Found): Found[] {
  return Array.isArray(found.value)
    ? found.value.map((_, index) => at(found, index))
    : found.value === undefined
      ? []
      : [found];
}

export function entriesOf(found: Found): [string, Found][] {
  if (found.value === undefined) return [];
  if (!isTable(found.value)) broken(found, "expected a table");
  return Object.keys(found.value).map((key) => [key, at(found, key)]);
}

/** Plain data, with references followed. A JSON Schema's references to its own parts are left to it. */
export function dataOf(found: Found): unknown {
  const { parsed } = found;
  if (Array.isArray(parsed)) return itemsOf(found).map(dataOf);
  if (!isTable(parsed) || "$defs" in parsed || "definitions" in parsed) return parsed ?? null;
  return Object.fromEntries(entriesOf(found).map(([key, item]) => [key, dataOf(item)]));
}

export function textOf(found: Found): string | undefined {
  if (typeof found.value === "object") broken(found, "expected text");
  return found.value === undefined ? undefined : String(found.value);
}

export function numberOf(found: Found): number | undefined {
  if (found.parsed !== undefined && typeof found.parsed !== "number") broken(found, "expected a number");
  return found.parsed as number | undefined;
}

/** The keys of a table that are not among those known, each with why it is not carried over. */
export function strangers(found: Found, known: string[], real: string[] = []): string[] {
  return entriesOf(found)
    .filter(([key, item]) => !known.includes(key) && item.value !== undefined)
    .map(
      ([key, item]) =>
        `${placeOf(item)}: ${real.includes(key) ? "has no equal in validia" : `not a key that is carried over; ${suggest(key, known)}`}`,
    );
}

export const isReference = (value: unknown): value is `file://${string}` =>
  typeof value === "string" && value.startsWith("file://");

export const withoutScheme = (reference: string): string => reference.replace(/^file:\/\//, "");

/** `file://check.py:main` as its file and function, if it names code. */
export function codeIn(reference: string): { file: string; name?: string; python: boolean } | undefined {
  const [, file, kind, name] = /^(.+\.([cm]?[jt]s|py))(?::([\w.$]+))?$/.exec(withoutScheme(reference)) ?? [];
  return file ? { file, name, python: kind === "py" } : undefined;
}

export function existing(from: Found, reference: string, dir: string): string {
  const path = resolve(dir, withoutScheme(reference).replaceAll("\\", "/"));
  if (kindAt(path) !== "file") broken(from, `no such file: ${displayPath(path)}`);
  // What is read is copied into the suite, which people commit.
  if (/(^|[\\/])\.env[^\\/]*$/.test(path)) refuse(from, "a .env file holds keys, so it is not copied");
  return path;
}

/** The files that a path or a glob names, sorted. */
export function filesAt(reference: string, dir: string): string[] {
  const pattern = withoutScheme(reference).replaceAll("\\", "/");
  if (kindAt(resolve(dir, pattern)) === "file") return [resolve(dir, pattern)];
  const { base, glob, isGlob } = picomatch.scan(pattern);
  const folder = resolve(dir, base);
  if (!isGlob || kindAt(folder) !== "folder") return [];
  const fits = picomatch(glob);
  const names = readdirSync(folder, { recursive: /\/|\*\*/.test(glob) }) as string[];
  return names
    .filter((name) => fits(name.replaceAll("\\", "/")))
    .sort()
    .map((name) => join(folder, name))
    .filter((path) => kindAt(path) === "file");
}

/** A `file://` value as promptfoo loads it: data from JSON and YAML, and trimmed text from the rest. */
export function loadValue(from: Found, reference: string, dir: string): unknown {
  if (codeIn(reference))
    refuse(from, "this value is made by running code, and an import runs nothing; write the value out");
  const path = existing(from, reference, dir);
  return /\.(json|ya?ml)$/.test(path) ? readData(path, from).value : readText(path).trim();
}

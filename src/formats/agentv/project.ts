import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import type * as z from "zod";
import { kindAt, readText } from "../../base/files.ts";
import { isTable } from "../../base/json.ts";
import { type Issue, type Path, SpecError } from "../../base/problems.ts";
import { problemsIn, type Source } from "../../base/source.ts";
import { quote } from "../../base/text.ts";
import { validate } from "../../base/validate.ts";
import { remember } from "../../base/yaml-text.ts";
import { readDotenv } from "../../settings/dotenv.ts";
import type { LoadOptions } from "../types.ts";
import { unreadKeys } from "./keys.ts";

/** An eval file's surroundings, and all that is wrong with it so far. */
export interface Project {
  dir: string;
  root: string;
  /** Where paths are looked up: the eval's folder, each parent up to the repository's root, then the working folder. */
  folders: string[];
  env: Record<string, string | undefined>;
  /** Every file that was read or named. */
  files: Set<string>;
  texts: Map<string, string>;
  problems: Set<string>;
  /** Where each key that is not read first stands. */
  unread: Map<string, Place>;
}

/** A value's place in one of the files. */
export interface Place {
  source: Source;
  path: Path;
}

export const under = ({ source, path }: Place, ...keys: PropertyKey[]): Place => ({ source, path: [...path, ...keys] });

export function fail(project: Project, { source, path }: Place, message: string): undefined {
  project.problems.add(problemsIn(source, [{ path, message }])[0]!);
}

/** Runs a step that may throw a SpecError, keeping its problems. */
export function attempt<T>(project: Project, step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    for (const problem of error.problems) project.problems.add(problem);
    return undefined;
  }
}

/**
 * A table as a schema reads it; an empty key counts as absent. An unknown key is noted, or refused if it is a slip that
 * would drop a check. `free` tables have keys of the author's own.
 */
export function parse<T>(
  project: Project,
  schema: z.ZodType<T>,
  value: unknown,
  at: Place,
  free = false,
): T | undefined {
  for (const { path, cure } of free ? [] : unreadKeys(schema, value)) {
    const key = String(path.at(-1));
    if (cure) fail(project, under(at, ...path), cure);
    else if (!project.unread.has(key)) project.unread.set(key, under(at, ...path));
  }
  if ("shape" in schema && isTable(value) && Object.values(value).includes(null))
    value = Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null));
  const issues: Issue[] = [];
  const read = validate(schema, value, issues);
  for (const { path, message } of issues) fail(project, under(at, ...path), message);
  return read;
}

function upFrom(folder: string): string[] {
  return dirname(folder) === folder ? [] : [folder, ...upFrom(dirname(folder))];
}

export function openProject(path: string, options: LoadOptions): Project {
  const [dir, cwd] = [dirname(path), resolve(options.cwd ?? ".")];
  const above = upFrom(dir);
  const root = [...above, ...upFrom(cwd)].find((folder) => kindAt(join(folder, ".git"))) ?? cwd;
  const folders = [...new Set([dir, ...above.slice(0, above.indexOf(root) + 1 || undefined), root, cwd])];
  const env = Object.assign(Object.create(null), options.env ?? process.env);
  const project: Project = {
    dir,
    root,
    folders,
    env,
    files: new Set(),
    texts: new Map(),
    problems: new Set(),
    unread: new Map(),
  };
  for (const file of folders.map((folder) => join(folder, ".env")).filter((each) => kindAt(each) === "file")) {
    project.files.add(file);
    for (const [name, { value }] of attempt(project, () => readDotenv(file, cwd)) ?? []) env[name] ||= value;
  }
  return project;
}

/** What a path names. `/x` starts at the repository's root; the machine's is never searched. */
export function lookUp(project: Project, name: string, kind = "file", from = project.dir): string | undefined {
  const { root, folders } = project;
  const path = name.replaceAll("\\", "/");
  const inside = isAbsolute(path) && !relative(root, path).startsWith("..");
  const starts = path.startsWith("/") ? [root, ...folders] : [from, ...folders];
  const found = [...(inside ? [path] : []), ...starts.map((folder) => resolve(folder, path.replace(/^\/+/, "")))].find(
    (each) => kindAt(each) === kind,
  );
  if (found && kind === "file") project.files.add(found);
  return found;
}

export function locate(project: Project, name: string, at: Place, kind = "file", from?: string): string | undefined {
  const start = name.startsWith("/")
    ? `a path that starts with / starts at the repository's root (${project.root})`
    : "paths start from the eval file's folder";
  return lookUp(project, name, kind, from) ?? fail(project, at, `no such ${kind}: ${quote(name)}; ${start}`);
}

/** A file's text, read once however many tests name it. */
export function textOf(project: Project, path: string): string {
  if (!project.texts.has(path)) project.texts.set(path, attempt(project, () => readText(path)) ?? "");
  return project.texts.get(path)!;
}

/** A path as checks and targets hold it, so that a case is the same case on every machine. */
export const fromEval = ({ dir }: Project, path: string): string => relative(dir, path).replaceAll("\\", "/") || ".";

const REFERENCE = /\$\{\{\s*(\w+)\s*\}\}/g;

/** The variable that a text consists of, as in `${{ NAME }}`. */
export const variableIn = (value: unknown): string | undefined =>
  typeof value === "string" ? /^\s*\$\{\{\s*(\w+)\s*\}\}\s*$/.exec(value)?.[1] : undefined;

/** Fills in each `${{ NAME }}`, in place. One that is a whole value becomes a number or a boolean if it spells one. */
export function expandVariables(project: Project, holder: unknown, at: Place, seen = new Set<unknown>()): void {
  // An alias is met twice, and a variable's value must not be expanded in its turn.
  if (typeof holder !== "object" || !holder || seen.has(holder)) return;
  seen.add(holder);
  for (const [key, value] of Array.isArray(holder) ? holder.entries() : Object.entries(holder)) {
    if (typeof value !== "string") expandVariables(project, value, under(at, key), seen);
    if (typeof value !== "string" || !value.includes("${{")) continue;
    const text = value.replace(
      REFERENCE,
      (whole, name) =>
        project.env[name] ?? fail(project, under(at, key), `${name} is not set; export it, or put it in .env`) ?? whole,
    );
    const typed = variableIn(value) && /^(true|false|-?(0|[1-9]\d{0,14})(\.\d+)?)$/.test(text);
    if (typed) remember(holder, key, text);
    Object.defineProperty(holder, key, { value: typed ? JSON.parse(text) : text });
  }
}

import { dirname, join, resolve, sep } from "node:path";
import { withDependencies } from "../core/order.ts";
import type { Suite } from "../core/types.ts";
import { displayPath, kindAt, readText } from "../lib/files.ts";
import { collect, SpecError } from "../lib/problems.ts";
import { suggest } from "../lib/suggest.ts";
import { quote, some } from "../lib/text.ts";
import type { Loaded, LoadOptions, Reader } from "./types.ts";

export type { LoadOptions };

const YAML = /\.ya?ml$/i;
/** The first thing in a YAML file that is not a comment or a document marker starts a list. */
const LIST = /^(?:[ \t]*(?:#.*|---.*|%.*)?\r?\n)*[ \t]*(?:-\s|\[)/;
/** AgentV's tests have an `id`, where Timbal's have a `name`. */
const areTests = (text: string): boolean => /^- +id:/m.test(text) && !/^[- ] (name|runnable):/m.test(text);

/** Each format, in the order they are tried. The two YAML formats are told apart by what a file holds. */
const FORMATS: { claims(path: string, text: string): boolean; read: Reader }[] = [
  {
    claims: (path) => /\.toml$/i.test(path),
    read: async (text, path, options) => (await import("./toml/read.ts")).parseSuite(text, path, {}, options),
  },
  {
    claims: (path, text) => YAML.test(path) && LIST.test(text) && !areTests(text),
    read: async (...given) => (await import("../compat/timbal/read.ts")).default(...given),
  },
  {
    claims: (path) => /\.(ya?ml|jsonl?|eval\.m?ts)$/i.test(path),
    read: async (...given) => (await import("../compat/agentv/read.ts")).default(...given),
  },
];

/** Reads one suite, in any format: its file, or the folder that holds its suite.toml. */
export async function loadSuite(path: string, options: LoadOptions = {}): Promise<Loaded> {
  if (typeof path !== "string") throw new SpecError("loadSuite needs the path of a suite's file or folder");
  const given = resolve(options.cwd ?? ".", path);
  const file = kindAt(given) === "folder" ? join(given, "suite.toml") : given;
  const text = readText(file);
  const format = FORMATS.find(({ claims }) => claims(file, text));
  if (!format) throw new SpecError(`${displayPath(file)}: not a suite; name a suite.toml, or an eval file in YAML`);
  return format.read(text, file, options);
}

/** The folders that a suite's workspaces are copied from, unless the suite itself is in one. */
function templatesOf({ path, workspace, cases }: Suite): string[] {
  const names = new Set([workspace, ...cases.map((item) => item.workspace)].flatMap((each) => each?.template ?? []));
  return [...names].map((name) => resolve(dirname(path), `${name}`) + sep).filter((folder) => !path.startsWith(folder));
}

/** What one argument asks for: its files, the YAML beside them that was passed over, and the id after any `::`. */
interface Wanted {
  argument: string;
  files: string[];
  skipped: string[];
  id?: string;
  /** It is a file's own name, and no folder or glob. */
  named?: boolean;
}

async function wantedBy(argument: string, excluded: string[], cwd: string): Promise<Wanted> {
  const cut = kindAt(resolve(cwd, argument)) ? -1 : argument.lastIndexOf("::");
  const [typed, id] = cut < 0 ? [argument] : [argument.slice(0, cut), argument.slice(cut + 2)];
  const path = resolve(cwd, typed);
  const named = kindAt(path) ? kindAt(path) === "file" : !/[*?{]/.test(typed);
  if (named) return { argument, files: [path], skipped: [], id, named };
  return { argument, ...(await import("./discover.ts")).discover(typed, excluded, cwd), id };
}

/** The suites that the arguments ask for, each with the cases that they ask for. */
function chosenBy(wanted: Wanted[], loaded: Map<string, Loaded>): Loaded[] {
  /** The ids asked of each suite, where undefined asks for all. */
  const asked = new Map<Loaded, Set<string | undefined>>();
  const problems: string[] = [];
  for (const { argument, files, id } of wanted) {
    const suites = files.flatMap((file) => loaded.get(file) ?? []);
    const holding = id === undefined ? suites : suites.filter((suite) => suite.cases.some((item) => item.id === id));
    if (!suites.length) problems.push(`${argument}: no suite here; name its file, or start one with \`validia init\``);
    else if (!holding.length) {
      const ids = suites.flatMap((suite) => suite.cases.map((item) => item.id));
      problems.push(`${argument}: no case is named ${quote(id)}; ${suggest(id!, ids)}`);
    }
    for (const suite of holding) asked.set(suite, (asked.get(suite) ?? new Set()).add(id));
  }
  if (problems.length) throw new SpecError(problems);
  return Array.from(asked, ([suite, ids]) => {
    if (ids.has(undefined)) return suite;
    const chosen = suite.cases.filter((item) => ids.has(item.id));
    return { ...suite, cases: withDependencies(chosen, suite.cases) };
  });
}

/**
 * Reads every suite that the paths name or hold; `path::id` keeps one case. A suite that does not load stops them all.
 * `notes` tell what was passed over.
 */
export async function loadSuites(
  paths: string[],
  options: LoadOptions = {},
): Promise<{ suites: Suite[]; notes: string[] }> {
  if (!Array.isArray(paths) || paths.some((path) => typeof path !== "string"))
    throw new SpecError("loadSuites needs a list of paths");
  const excluded = paths.filter((path) => path.startsWith("!")).map((path) => path.slice(1));
  const included = paths.filter((path) => !path.startsWith("!"));
  const wanted = await Promise.all(included.map((path) => wantedBy(path, excluded, resolve(options.cwd ?? "."))));

  const loaded = new Map<string, Loaded>();
  const problemsOf = new Map(wanted.flatMap(({ files }) => files).map((file) => [file, [] as string[]]));
  for (const [file, own] of problemsOf)
    await collect(own, async () => loaded.set(file, await loadSuite(file, options)));
  // A file that another refers to, such as its list of tests, is part of that suite and no suite itself.
  const parts = new Set([...loaded.values()].flatMap((suite) => suite.files ?? []));
  const templates = [...loaded.values()].flatMap(templatesOf);
  const named = new Set(wanted.flatMap((each) => (each.named ? each.files : [])));
  const isPart = (file: string): boolean =>
    !named.has(file) && (parts.has(file) || templates.some((folder) => file.startsWith(folder)));
  for (const file of loaded.keys()) if (isPart(file)) loaded.delete(file);
  const problems = [...problemsOf].flatMap(([file, own]) => (isPart(file) ? [] : own));
  if (problems.length) throw new SpecError(problems);

  const suites = chosenBy(wanted, loaded);
  const skipped = new Set(wanted.flatMap((each) => each.skipped).filter((file) => !isPart(file) && !loaded.has(file)));
  const passed = [...skipped].map((file) => displayPath(file));
  const notes = [...new Set(suites.flatMap((suite) => suite.notes ?? []))];
  if (passed.length) notes.unshift(`skipped, as not named like an eval file: ${some(passed, 20)}`);
  return { suites, notes };
}

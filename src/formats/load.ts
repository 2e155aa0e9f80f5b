import { dirname, join, resolve, sep } from "node:path";
import { displayPath, kindAt, readText } from "../base/files.ts";
import { collect, SpecError } from "../base/problems.ts";
import { suggest } from "../base/suggest.ts";
import { quote, some } from "../base/text.ts";
import { withDependencies } from "../suite/order.ts";
import type { Suite } from "../suite/types.ts";
import type { Loaded, LoadOptions, Reader } from "./types.ts";

export type { LoadOptions };

const YAML = /\.ya?ml$/i;
/** The first thing in a YAML file that is not a comment or a document marker starts a list. */
const LIST = /^(?:[ \t]*(?:#.*|---.*|%.*)?\r?\n)*[ \t]*(?:-\s|\[)/;
/** AgentV's tests have an `id`, where Timbal's have a `name`. */
const areTests = (text: string): boolean => /^- +id:/m.test(text) && !/^[- ] (name|runnable):/m.test(text);

/** Each format, in the order they are tried. The two YAML formats are told apart by what a file holds. */
const FORMATS: { claims(path: string, text: string): boolean; reader(): Promise<Reader> }[] = [
  {
    claims: (path) => /\.toml$/i.test(path),
    reader: () =>
      import("./toml/read.ts").then(
        ({ parseSuite }) =>
          (text, path, options) =>
            parseSuite(text, path, {}, options),
      ),
  },
  {
    claims: (path, text) => YAML.test(path) && LIST.test(text) && !areTests(text),
    reader: async () => (await import("./timbal/read.ts")).default,
  },
  {
    claims: (path) => /\.(ya?ml|jsonl?|eval\.m?ts)$/i.test(path),
    reader: async () => (await import("./agentv/read.ts")).default,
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
  return (await format.reader())(text, file, options);
}

/** The folders that a suite's workspaces are copied from, unless the suite itself is in one. */
function templatesOf({ path, workspace, cases }: Suite): string[] {
  const names = new Set([workspace, ...cases.map((item) => item.workspace)].flatMap((each) => each?.template ?? []));
  return [...names].map((name) => resolve(dirname(path), `${name}`) + sep).filter((folder) => !path.startsWith(folder));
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
  const cwd = options.cwd ?? ".";
  const problems: string[] = [];
  const skipped: string[] = [];
  const named = new Set<string>();
  const wanted: { argument: string; files: string[]; id?: string }[] = [];
  const excluded = paths.filter((path) => path.startsWith("!")).map((path) => path.slice(1));
  for (const argument of paths.filter((path) => !path.startsWith("!"))) {
    const cut = kindAt(resolve(cwd, argument)) ? -1 : argument.lastIndexOf("::");
    const [typed, id] = cut < 0 ? [argument] : [argument.slice(0, cut), argument.slice(cut + 2)];
    const path = resolve(cwd, typed);
    const kind = kindAt(path);
    if (kind === "file" || (!kind && !/[*?{]/.test(typed))) {
      named.add(path);
      wanted.push({ argument, files: [path], id });
      continue;
    }
    const found = (await import("./discover.ts")).discover(typed, excluded, resolve(cwd));
    skipped.push(...found.skipped);
    wanted.push({ argument, files: found.files, id });
  }

  const loaded = new Map<string, { suite?: Loaded; problems: string[] }>();
  for (const file of new Set(wanted.flatMap(({ files }) => files))) {
    const own: string[] = [];
    loaded.set(file, { suite: await collect(own, () => loadSuite(file, options)), problems: own });
  }
  // A file that another refers to, such as its list of tests, is part of that suite and no suite itself.
  const parts = new Set([...loaded.values()].flatMap(({ suite }) => suite?.files ?? []));
  const templates = [...loaded.values()].flatMap(({ suite }) => (suite ? templatesOf(suite) : []));
  const isPart = (file: string): boolean => parts.has(file) || templates.some((folder) => file.startsWith(folder));
  for (const file of loaded.keys()) if (isPart(file) && !named.has(file)) loaded.delete(file);
  for (const one of loaded.values()) for (const problem of one.problems) problems.push(problem);

  /** The ids to keep of each suite; undefined keeps all. */
  const kept = new Map<Loaded, Set<string> | undefined>();
  for (const { argument, files, id } of problems.length ? [] : wanted) {
    const suites = files.flatMap((file) => loaded.get(file)?.suite ?? []);
    const holding = id === undefined ? suites : suites.filter((suite) => suite.cases.some((item) => item.id === id));
    if (!suites.length) problems.push(`${argument}: no suite here; name its file, or start one with \`validia init\``);
    else if (!holding.length)
      problems.push(
        `${argument}: no case is named ${quote(id)}; ${suggest(
          id!,
          suites.flatMap((suite) => suite.cases.map((item) => item.id)),
        )}`,
      );
    for (const suite of holding)
      kept.set(suite, id === undefined ? undefined : kept.has(suite) ? kept.get(suite)?.add(id) : new Set([id]));
  }
  if (problems.length) throw new SpecError(problems);

  const passed = [...new Set(skipped)]
    .filter((file) => !isPart(file) && !loaded.has(file))
    .map((file) => displayPath(file));
  return {
    suites: [...kept].map(([suite, ids]) =>
      ids
        ? {
            ...suite,
            cases: withDependencies(
              suite.cases.filter((item) => ids.has(item.id)),
              suite.cases,
            ),
          }
        : suite,
    ),
    notes: [
      ...(passed.length ? [`skipped, as not named like an eval file: ${some(passed, 20)}`] : []),
      ...new Set([...kept.keys()].flatMap((suite) => suite.notes ?? [])),
    ],
  };
}

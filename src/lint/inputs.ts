// What there is to lint under the paths given, and which settings and rules apply to each.
import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { displayPath, kindAt } from "../base/files.ts";
import { isTable } from "../base/json.ts";
import { SpecError } from "../base/problems.ts";
import { problemsIn } from "../base/source.ts";
import { readToml } from "../base/toml.ts";
import { type ConfigOptions, loadConfig } from "../settings/load.ts";
import type { Config } from "../settings/schema.ts";
import type { Suite } from "../suite/types.ts";
import { core } from "./core.ts";
import { foldersUp, type Ignore, readIgnores } from "./ignore.ts";
import { loadRules, type RuleOptions, type RulePack, type Selection, selectRules, unknownNames } from "./pack.ts";
import { categoryOf } from "./releases.ts";

const PROMPT = /\.(?:md|mdx|txt|prompt|prompty|j2|jinja2?)$/i;
const NOT_A_PROMPT =
  /^(?:readme|changelog|changes|history|licen[sc]e|notice|contributing|code_of_conduct|requirements(?:[-_]\w+)?|robots)\.(?:md|txt)$/i;
const SKIPPED = new Set(["node_modules", "__pycache__", "site-packages", "venv"]);

export const isSuiteFile = (path: string): boolean => /\.toml$/i.test(path);

function filesUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && !SKIPPED.has(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return filesUnder(path);
      return entry.name === "suite.toml" || (PROMPT.test(entry.name) && !NOT_A_PROMPT.test(entry.name)) ? path : [];
    });
}

/** A file as it is, or a folder's suites and prompt files. */
export function expand(path: string): string[] {
  const files = kindAt(path) === "folder" ? filesUnder(path) : [path];
  if (files.length) return files;
  throw new SpecError(
    `${displayPath(path)}: no suite.toml and no .md, .txt or .prompt file in this folder; name the files`,
  );
}

/** The project's rules folder and the pins, as `loadRules` takes them. */
export function projectRules({ cwd, settings, origin }: Config): RuleOptions {
  return { folder: join(cwd, "rules"), pins: settings.lint.rules, origin };
}

/** What applies to one file. */
export interface Setup {
  pack: RulePack;
  fail_on: "error" | "warning";
  ignores(file: string): Ignore[];
}

export interface SetupOptions extends Selection, Omit<ConfigOptions, "suiteDir"> {
  /** Outranks the `model` setting and a suite's target. */
  model?: string;
}

type Owner = Pick<Suite, "path" | "target" | "rules">;

function memo<T>(): (key: string, make: () => T) => T {
  const values = new Map<string, T>();
  return (key, make) => (values.has(key) ? values : values.set(key, make())).get(key)!;
}

/** A suite's `[rules] run`. It is written with the later ids, so a category there also has its later members. */
function suiteSelection({ path, rules }: Owner, pack: RulePack): string[] | undefined {
  if (!rules) return undefined;
  const problems = unknownNames(pack, rules);
  const issues = problems.map((message) => ({ path: ["rules", "run"], message }));
  if (issues.length) throw new SpecError(problemsIn(readToml(path), issues));
  const moved = core.rules.filter((rule) => rules.includes(categoryOf(rule.later_id))).map(({ id }) => id);
  return [...rules, ...moved, ...(core.categories.every((category) => rules.includes(category)) ? ["suite"] : [])];
}

/** Works out each file's setup, reading every settings file and rules folder once. */
export function setups(options: SetupOptions) {
  const cwd = resolve(options.cwd ?? ".");
  const [configs, packs, made] = [memo<Promise<Config>>(), memo<RulePack>(), memo<Promise<Setup>>()];
  const [homes, heads, ignores] = [memo<string | undefined>(), memo<Owner & { prompt?: string }>(), memo<Ignore[]>()];

  async function setup(suiteDir?: string, owner?: Owner): Promise<Setup> {
    const config = await configs(suiteDir ?? cwd, () => loadConfig({ ...options, suiteDir }));
    const { settings } = config;
    const target = typeof owner?.target === "string" && !config.overridden("model") && settings.targets[owner.target];
    const model = options.model ?? (target && typeof target.model === "string" ? target.model : settings.model);
    const whole = packs(JSON.stringify([model, settings.lint.rules]), () =>
      loadRules({ ...projectRules(config), model }),
    );
    const rules = options.rules ?? (owner && suiteSelection(owner, whole));
    return {
      pack: selectRules(whole, { rules, categories: options.categories }),
      fail_on: settings.lint.fail_on,
      ignores: (file) => foldersUp(dirname(file), cwd).flatMap((dir) => ignores(dir, () => readIgnores(dir, whole))),
    };
  }

  /** Only what lint needs of a suite, so that its prompt can be linted while its cases are unfinished. */
  function head(path: string): Owner & { prompt?: string } {
    const { prompt, target, rules } = kindAt(path) ? readToml(path).data : ({} as Record<string, unknown>);
    return {
      path,
      prompt: typeof prompt === "string" ? resolve(dirname(path), prompt.replaceAll("\\", "/")) : undefined,
      target: typeof target === "string" ? target : undefined,
      rules: isTable(rules) && Array.isArray(rules.run) ? rules.run.map(String) : undefined,
    };
  }

  return {
    cwd,
    forSuite: (suite: Owner): Promise<Setup> => setup(dirname(suite.path), suite),
    /** A prompt in a suite's folder is linted as that suite would lint it. */
    forPrompt(file: string): Promise<Setup> {
      const holdsSettings = (dir: string): boolean =>
        ["suite.toml", "validia.toml"].some((name) => kindAt(join(dir, name)));
      const home = homes(dirname(file), () => foldersUp(dirname(file), cwd).find(holdsSettings));
      const suite = home === undefined ? undefined : heads(home, () => head(join(home, "suite.toml")));
      const owner = suite?.prompt === file ? suite : undefined;
      return made(owner?.path ?? home ?? "", () => setup(home, owner));
    },
  };
}

// Settings that their author believes to be in force, and that are not. Passing them over would open a gate, or send
// cases past a gateway, without a word.
import { join } from "node:path";
import { displayPath, kindAt, readBytes } from "../lib/files.ts";
import { toJson } from "../lib/json.ts";
import { closest } from "../lib/suggest.ts";
import { shellWord } from "../lib/text.ts";
import { foldersUp, isRepository } from "../lib/walk.ts";
import { PROVIDERS } from "../targets/model/providers.ts";
import { exists } from "./places.ts";
import type { Config } from "./schema.ts";

/** The Python validia's other formats, and the name that Notepad gives. */
const OTHER_FILES = ["validia.yaml", "validia.yml", "validia.json", "validia.properties", "validia.toml.txt"];

const BAR = /^[^#\n]*fail[-_]under["']?\s*[=:]\s*["']?[1-9]/im;

/** The project that a suite lies in, where the command was started somewhere else. */
export function projectElsewhere(suiteDir: string, cwd: string): string | undefined {
  const above = foldersUp(suiteDir, isRepository).slice(1);
  const project = above.find((dir) => kindAt(join(dir, "validia.toml")) === "file");
  return project === cwd ? undefined : project;
}

function setsBar(path: string): boolean {
  try {
    return kindAt(path) === "file" && BAR.test(readBytes(path).toString());
  } catch {
    // Another user's file, which is not ours to find fault with.
    return false;
  }
}

/** For a run with no bar: each file that was meant to give it one. */
export function unreadBars(suiteDir: string, cwd: string): string[] {
  const problems = [...new Set([suiteDir, cwd])]
    .filter((dir) => !exists(join(dir, "validia.toml")))
    .flatMap((dir) => OTHER_FILES.map((name) => join(dir, name)).filter(setsBar))
    .map((path) => `${displayPath(path, cwd)} sets fail_under, but only validia.toml is read; move its settings there`);
  const project = projectElsewhere(suiteDir, cwd);
  if (project && setsBar(join(project, "validia.toml"))) {
    const file = displayPath(join(project, "validia.toml"), cwd);
    problems.push(
      `${file} sets fail_under, but is read only from its own folder; start there, or add --config ${shellWord(file)}, or --fail-under 0 for no bar`,
    );
  }
  return problems;
}

/** Whether a name was evidently meant for this built-in provider, as `antropic` and `gemini` are. */
export function isSlipFor(provider: string, typed: string): boolean {
  const [name, known] = [typed.toLowerCase(), PROVIDERS.get(provider)];
  // Short names, and those such as `openai2`, are near one another by design.
  const slip = name.length > 5 && !name.includes(provider) && closest(name, PROVIDERS.keys()) === provider;
  return !!known && (slip || `${name}-` === known.prefix);
}

/** A table that was evidently meant for this built-in provider: `[providers.antropic]`, or `[providers.gemini]`. */
export function misnamedProvider(provider: string, { settings, origin }: Config): string[] {
  const names = Object.keys(settings.providers);
  if (names.some((name) => name.toLowerCase() === provider)) return [];
  const inUse = toJson([settings.model, settings.judge.model, settings.targets]).toLowerCase();
  return names
    .filter((name) => isSlipFor(provider, name) && !inUse.includes(`"${name.toLowerCase()}:`))
    .map(
      (name) =>
        `${origin(`providers.${name}`)}: providers.${name}: does not apply to this model, whose provider is ${provider}; ` +
        `rename it, or add an empty [providers.${provider}] if it is another provider`,
    );
}

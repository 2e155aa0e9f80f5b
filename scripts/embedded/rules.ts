// Turns src/lint/rules into the data that the binary carries. src/lint/rules/README.md describes the files.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { readToml } from "../../src/lib/toml.ts";
import { type Core, type CoreRule, RULE_DEFAULTS } from "../../src/lint/rule.ts";
import { cuesOf } from "../rule-cues.ts";

export const FOLDER = join(import.meta.dirname, "../../src/lint/rules");
const CATEGORIES = ["wording", "context", "reasoning", "output", "tools", "security", "maintenance"];
const KEYS = new Set([...Object.keys(RULE_DEFAULTS), "pattern", "unless", "fix"]);

type Words = Record<string, string>;
type Branches = { phrases?: string[]; openers?: string[]; raw?: string[] };

const read = (...path: string[]) => readToml(join(FOLDER, ...path)).data as Record<string, any>;

/** Replaces each `@name` by its word list, and makes every group non-capturing. */
function expand(source: string, words: Words): string {
  return source.replace(/\\.|\[(?:\\.|[^\]\\])*\]|\((?!\?)|@([a-z_]+)/g, (token, name?: string) => {
    if (!name) return token === "(" ? "(?:" : token;
    if (!words[name]) throw new Error(`no word list is named ${name}`);
    return `(?:${expand(words[name], words)})`;
  });
}

function pattern({ phrases, openers, raw = [] }: Branches, words: Words): string {
  const branches = [
    openers && `@start(${openers.join("|")})\\b`,
    phrases && `\\b(?=\\w)(${phrases.join("|")})\\b`,
    ...raw,
  ];
  return expand(branches.filter(Boolean).join("|"), words);
}

function rule(category: string, file: string, shared: Words): CoreRule {
  const id = `${category}/${basename(file, ".toml")}`;
  const { later_id = id, version = "1.0.0", words, match, unless, targets = {}, ...keys } = read(category, file);
  keys.pattern = pattern(match, { ...shared, ...words });
  if (unless) keys.unless = pattern(unless, { ...shared, ...words });
  const layers = Object.entries<any>({ default: keys, ...targets }).map(([target, keys]) => {
    for (const key of Object.keys(keys)) if (!KEYS.has(key)) throw new Error(`${id}: unknown key ${key}`);
    return { target, version, keys };
  });
  return { id, later_id, layers };
}

export function coreRules(): Core {
  const words = read("words.toml");
  const files = (category: string) => readdirSync(join(FOLDER, category)).sort();
  return {
    categories: CATEGORIES,
    rules: CATEGORIES.flatMap((category) => files(category).map((file) => rule(category, file, words))),
    guidance: read("guidance.toml").guidance,
    releases: read("releases.toml").releases,
  };
}

export default function rules(): Record<string, string> {
  const core = coreRules();
  const cues = cuesOf(core.rules.map(({ layers }) => layers[0]!.keys));
  return {
    "src/lint/core.generated.json": `${JSON.stringify(core, null, 1)}\n`,
    "src/lint/cues.generated.json": `${JSON.stringify(cues, null, 1)}\n`,
  };
}

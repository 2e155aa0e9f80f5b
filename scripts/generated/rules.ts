// Turns src/lint/rules into the data that the binary carries. src/lint/rules/README.md describes the files.
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { readText } from "../../src/base/files.ts";
import { readToml } from "../../src/base/toml.ts";
import { type Core, type CoreRule, RULE_DEFAULTS } from "../../src/lint/rule.ts";
import { SUITE_RULES } from "../../src/lint/suite-rules.ts";
import { cuesOf } from "../rule-cues.ts";

const FOLDER = join(import.meta.dirname, "../../src/lint/rules");
const CATEGORIES = ["wording", "context", "reasoning", "output", "tools", "security", "maintenance"];
const KEYS = new Set([...Object.keys(RULE_DEFAULTS), "pattern", "unless", "fix", "cure"]);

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

const sample = (text: string) => `\`\` ${text.replaceAll("\n", " ⏎ ")} \`\``.replace(/^`` ([^`]*) ``$/, "`$1`");

function section({ id, later_id, layers: [base, ...others] }: CoreRule): string {
  const rule = { ...RULE_DEFAULTS, ...base!.keys };
  const some = (texts: string[]) => texts.slice(0, 3).map(sample).join(", ");
  const changes = others.map(({ target, keys }) => {
    const models = (keys.models ?? [target.replace("/default", "").split("/").at(-1)]).map((name) => `\`${name}\``);
    return `- On ${models.join(", ")}: ${[keys.severity && `${keys.severity}.`, keys.fix].filter(Boolean).join(" ")}`;
  });
  return [
    `### ${id}\n\n${rule.title}. ${rule.fix}\n`,
    `- Fires on ${some(rule.fires)}`,
    `- Quiet on ${some(rule.quiet)}`,
    ...changes,
    ...(rule.cure ? ["- `--fix` cures it."] : []),
    ...(later_id === id ? [] : [`- Also named \`${later_id}\`.`]),
  ].join("\n");
}

function suiteSection(): string {
  const rows = SUITE_RULES.map(({ id, layers: [base] }) => {
    const { severity, title, fix } = base!.keys;
    return `| \`${id}\` | ${severity} | ${title} | ${fix} |`;
  });
  const intro = "These read a suite's cases. A finding on a dataset's case points at its row.";
  return ["## Suite rules", "", intro, "", "| Rule | Severity | Finds | Advice |", "|---|---|---|---|", ...rows].join(
    "\n",
  );
}

function page({ rules }: Core): string {
  const rows = rules.map(({ id, layers }) => {
    const { scope, severity, title } = { ...RULE_DEFAULTS, ...layers[0]!.keys };
    const varies = layers.slice(1).some(({ keys }) => keys.severity) ? ", by model" : "";
    const reads = scope.map((one) => (one === "prompt" ? one : "tools")).join(", ");
    return `| [${id}](#${id.replace("/", "")}) | ${reads} | ${severity}${varies} | ${title} |`;
  });
  const intro = readText(join(FOLDER, "page.md"));
  const table = ["| Rule | Reads | Severity | Finds |", "|---|---|---|---|", ...rows].join("\n");
  return `${intro}\n${table}\n\n${suiteSection()}\n\n## Each rule\n\n${rules.map(section).join("\n\n")}\n`;
}

export default function generate(): Record<string, string> {
  const words = read("words.toml");
  const files = (category: string) => readdirSync(join(FOLDER, category)).sort();
  const core: Core = {
    categories: CATEGORIES,
    rules: CATEGORIES.flatMap((category) => files(category).map((file) => rule(category, file, words))),
    guidance: read("guidance.toml").guidance,
    releases: read("releases.toml").releases,
  };
  const cues = cuesOf(core.rules.map(({ layers }) => layers[0]!.keys));
  return {
    "src/lint/core.generated.json": `${JSON.stringify(core, null, 1)}\n`,
    "src/lint/cues.generated.json": `${JSON.stringify(cues, null, 1)}\n`,
    "docs/rules.md": page(core),
  };
}

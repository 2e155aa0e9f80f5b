import { parseArgs } from "node:util";
import { SpecError } from "../base/problems.ts";
import { closest, suggest } from "../base/suggest.ts";
import { quote } from "../base/text.ts";
import type { Arg } from "./command.ts";

type Parsed = Record<string, boolean | string | string[] | undefined>;

/**
 * Reads a command line strictly: in a tool that spends money, a mistyped flag must stop the run. citty's own parser
 * accepts unknown flags and drops repeats, so its definitions are handed to node's instead.
 */
export function parseCommandLine(words: string[], args: Record<string, Arg>): Parsed {
  const all = Object.entries<Arg>({ ...args, help: { type: "boolean", alias: "h", description: "" } });
  const flags = new Map<string, Arg>(all.filter(([, arg]) => arg.type !== "positional"));
  const spellings = new Map<string, Arg>();
  for (const [name, arg] of flags) spellings.set(`--${name}`, arg).set(`-${arg.alias ?? `-${name}`}`, arg);

  const options = Object.fromEntries(
    [...flags].map(([name, { type, alias }]) => [name, { type: type as "string", ...(alias && { short: alias }) }]),
  );
  const filled = words.map((word, at) => {
    const bare = spellings.get(word)?.bare;
    return bare !== undefined && (words[at + 1] ?? "-").startsWith("-") ? `${word}=${bare}` : word;
  });
  const { tokens } = parseArgs({ args: filled, options, strict: false, tokens: true });

  const values: Parsed = {};
  for (const [name, arg] of all) values[name] = arg.multiple ? [] : arg.type === "boolean" ? false : undefined;
  const problems: string[] = [];
  const plain: string[] = [];
  let open = plain;
  for (const token of tokens) {
    if (token.kind === "positional") open.push(token.value);
    else open = plain;
    if (token.kind !== "option") continue;
    const arg = flags.get(token.name);
    const { name, rawName } = token;
    // `-n=3` reaches us as the value "=3".
    const value = token.inlineValue && !rawName.startsWith("--") ? token.value.replace(/^=/, "") : token.value;
    if (!arg) {
      const word = filled[token.index]!.split("=", 1)[0]!;
      const meant = closest(word.replace(/^-+/, ""), flags.keys());
      problems.push(`unknown flag ${quote(word)}; ${meant ? `did you mean --${meant}?` : "see --help"}`);
    } else if (arg.type === "boolean") {
      if (value !== undefined) problems.push(`${rawName} takes no value`);
      values[name] = true;
    } else if (value === undefined || (!token.inlineValue && spellings.has(value))) {
      problems.push(`${rawName} needs a value${value ? `; to pass ${value} as one, write --${name}=${value}` : ""}`);
    } else if (arg.options && !arg.options.includes(value)) {
      problems.push(`${rawName}: ${quote(value)} is not allowed; ${suggest(value, arg.options)}`);
    } else if (arg.multiple) {
      (values[name] as string[]).push(value);
      if (arg.greedy) open = values[name] as string[];
    } else if (values[name] !== undefined) problems.push(`${rawName} was given twice; keep one`);
    else values[name] = value;
  }
  if (values.help) return values;
  // After an unknown flag there is no telling which plain words were its value.
  if (problems.length) throw new SpecError([...new Set(problems)]);

  for (const [name, arg] of Object.entries(args)) {
    const positional = arg.type === "positional";
    if (positional) values[name] = arg.multiple ? plain.splice(0).flatMap(expanded) : plain.shift();
    const given = arg.multiple ? (values[name] as string[]).length > 0 : values[name] !== undefined;
    if (!given && (arg.required ?? positional)) {
      problems.push(`missing ${positional ? name.toUpperCase() : `--${name}`}: ${arg.description}`);
    }
  }
  if (plain.length) {
    const afterValue = tokens.some(
      (token) => token.kind === "option" && token.value && filled[token.index + 2] === plain[0],
    );
    const cure = /^[–—]/.test(plain[0]!)
      ? "a flag starts with two plain hyphens"
      : afterValue
        ? "put a value of several words in quotes"
        : "see --help";
    problems.push(`unexpected argument ${quote(plain[0])}; ${cure}`);
  }
  if (problems.length) throw new SpecError(problems);
  return values;
}

/** Windows shells leave `shards/*` for the program to expand. */
function expanded(word: string): string[] {
  const found =
    process.platform === "win32" && word.includes("*") && process.getBuiltinModule("node:fs").globSync?.(word);
  return found && found.length ? found.sort() : [word];
}

/** A flag's value as a number within a range. */
export function numberFlag(flag: string, value: string | undefined, min: number, max = Infinity): number | undefined {
  if (value === undefined) return undefined;
  const digits = max === 100 ? value.replace(/%$/, "") : value;
  if (/^-?(\d+\.?\d*|\.\d+)$/.test(digits) && +digits >= min && +digits <= max) return +digits;
  const range = max === Infinity ? `of ${min} or more` : `from ${min} to ${max}`;
  throw new SpecError(`${flag}: expected a number ${range}, got ${quote(value)}`);
}

// The tools and messages in a JSON file, each linted by itself: read as one text, they would all be quotations.
import { countUpTo, groupBy } from "../lib/collections.ts";
import { displayPath } from "../lib/files.ts";
import { parseJsonAt } from "../lib/json-file.ts";
import { isTable } from "../lib/json.ts";
import { type Batch, lintPassage, type Passage } from "./batch.ts";
import type { Setup } from "./inputs.ts";
import { once, prepare } from "./prose.ts";
import { byPlace, safeExcerpt } from "./text.ts";

/** Keywords that hold data rather than schemas. */
const DATA = new Set(["default", "const", "enum", "examples", "example"]);
const BY_NAME = new Set(["properties", "patternProperties", "$defs", "definitions"]);
/** The keys under which requests to models hold what is said to them. */
const SAID = ["content", "text", "system", "prompt", "system_prompt", "systemPrompt", "instructions", "template"];
/** The keys that tools stand under; a list that is the whole file has the empty one. */
const TOOL_KEYS = /^(?:|tools|functions?|function_?declarations)$/i;
/** A string, with its key if that is one of ours. */
const PAIR = new RegExp(String.raw`(?:"(name|description|${SAID.join("|")})"\s*:\s*)?"([^"\\]*(?:\\.[^"\\]*)*)"`, "g");

/** A string of the JSON, with the key that it stands under, which is empty in a list. */
type Entry = Passage & { key: string };

function* parametersIn(schema: unknown, part: string): Iterable<Entry> {
  if (Array.isArray(schema)) for (const item of schema) yield* parametersIn(item, part);
  for (const [key, value] of isTable(schema) ? Object.entries(schema) : []) {
    if (key === "description" && typeof value === "string") yield { key, text: value, part, scope: "parameter" };
    else if (BY_NAME.has(key) && isTable(value)) {
      for (const [name, inner] of Object.entries(value)) yield* parametersIn(inner, `${part}.${name}`);
    } else if (!DATA.has(key)) yield* parametersIn(value, part);
  }
}

/** Tools in any vendor's form, and messages, at any depth. `under` is the key that the value or its list has. */
function entriesIn(value: unknown, under?: string): Entry[] {
  if (Array.isArray(value)) {
    const isSaid = (item: unknown): item is string => !!item && typeof item === "string" && SAID.includes(under ?? "");
    return value.flatMap((item) => (isSaid(item) ? { key: "", text: item } : entriesIn(item, under ?? "")));
  }
  if (!isTable(value)) return [];
  const { name, description, parameters = value.input_schema ?? value.inputSchema } = value;
  // A tool that takes nothing may leave out its parameters, and is then known by where it stands.
  const isBareTool = !!description && under !== undefined && TOOL_KEYS.test(under) && !SAID.some((key) => key in value);
  if (typeof name === "string" && (isTable(parameters) || isBareTool)) {
    const text = typeof description === "string" ? description : "";
    return [{ key: "description", text, part: name, scope: "tool_description" }, ...parametersIn(parameters, name)];
  }
  return Object.entries(value).flatMap(([key, text]) =>
    text && typeof text === "string" && SAID.includes(key) ? { key, text } : entriesIn(text, key),
  );
}

/** From an index of a pair's value, or its end, to the index in the file. */
function indexesOf({ 0: pair, 2: written = "", index: at }: RegExpExecArray): (index: number) => number {
  const start = at + pair.length - written.length - 1;
  const escapes = once(() => {
    let extra = 0;
    return Array.from(written.matchAll(/\\(?:u....|.)/g), ({ 0: escape, index }) => {
      const after = index - extra + 1;
      extra += escape.length - 1;
      return { after, extra };
    });
  });
  return (index) => start + index + (escapes()[countUpTo(escapes(), index, ({ after }) => after) - 1]?.extra ?? 0);
}

/** A tool with no description is pointed at by its name. */
const pairKey = ({ key, text, part }: Entry): string => (text ? `${key}:${text}` : `name:${part}`);

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Undefined for a file that holds no tool and no message. */
export async function lintJson(file: string, json: string, setup: Setup): Promise<Batch | undefined> {
  const entries = entriesIn(parseJsonAt(json, displayPath(file)));
  if (!entries.length) return undefined;
  // Secrets are sought in the whole file, since a default value is sent to the model just as a description is.
  const [forFile, forEntries] = [true, false].map((whole): Setup => {
    const rules = setup.pack.rules.filter((rule) => (rule.secret && rule.scope.includes("prompt")) === whole);
    return { ...setup, pack: { ...setup.pack, rules } };
  });
  // Without its backslash, `\nsk-...` would read as a word that merely ends in sk.
  const findings = await lintPassage(file, { text: json.replace(/\\[\\nrt]/g, "  ") }, forFile!);
  // Strings are found by their key and value; equal ones are taken in the order of the file.
  const pairs = groupBy(json.matchAll(PAIR), ([, key = "", written]) => `${key}:${JSON.parse(`"${written}"`)}`);
  const { position } = prepare(json.replaceAll("\r\n", " \n"));
  // Where an equal string is only data, as in an enum, a cure could land on the wrong one.
  const ambiguous = new Set(
    [...groupBy(entries, pairKey)].flatMap(([key, equal]) => (pairs.get(key)?.length === equal.length ? [] : key)),
  );
  for (const entry of entries) {
    const pair = pairs.get(pairKey(entry))?.shift();
    const inFile = pair && indexesOf(pair);
    const found = await lintPassage(file, { ...entry, position: (at) => position(inFile?.(at) ?? 0) }, forEntries!);
    const shown = found.length && entry.part ? safeExcerpt(entry.part, setup.pack) : "";
    for (const { edit, ...finding } of found) {
      const moved = edit && inFile && { start: inFile(edit.start), end: inFile(edit.end), text: escaped(edit.text) };
      findings.push({
        ...finding,
        edit: ambiguous.has(pairKey(entry)) ? undefined : moved,
        part: shown.includes("[redacted]") ? shown : entry.part,
      });
    }
  }
  return { file, setup, findings: findings.sort(byPlace) };
}

// How keys and values that arrive as text are read, guided by the settings' schema.
import * as z from "zod";
import { tryJson } from "../lib/json.ts";
import { parseToml } from "../lib/toml.ts";
import { modelTable } from "../targets/model/schema.ts";
import { settingsSchema } from "./schema.ts";

let targetSchema: z.ZodType | undefined;

/** Each kind of target checks its own table. This says only enough to read one from text. */
function anyTarget(): z.ZodType {
  const strings = modelTable.shape.extra_headers;
  return (targetSchema ??= z.object({ ...modelTable.shape, headers: strings, env: strings }));
}

function unwrap(schema: z.ZodType | undefined): z.ZodType | undefined {
  return schema && "innerType" in schema.def ? unwrap(schema.def.innerType as z.ZodType) : schema;
}

const shapeOf = (schema?: z.ZodType): Record<string, z.ZodType> | undefined => (schema as z.ZodObject)?.shape;

/** The schema of the value at a path; undefined for an unknown key, and inside free tables such as `params`. */
export function schemaAt(path: string[]): z.ZodType | undefined {
  return path.reduce((parent: z.ZodType | undefined, key, at) => {
    if (at === 1 && path[0] === "targets") return anyTarget();
    const shape = shapeOf(parent);
    if (shape) return Object.hasOwn(shape, key) ? unwrap(shape[key]) : undefined;
    return parent instanceof z.ZodRecord ? unwrap(parent.valueType as z.ZodType) : undefined;
  }, settingsSchema);
}

/** Whether a path names a key that one of our own tables does not have. A target's keys are for its kind to judge. */
export function isUnknown(path: string[]): boolean {
  return (
    path[0] !== "targets" &&
    path.some((_, at) => shapeOf(schemaAt(path.slice(0, at))) && !schemaAt(path.slice(0, at + 1)))
  );
}

const plain = (key: string): string => key.toLowerCase().replaceAll("-", "_");

/** Our own keys may be written in any case, and with dashes. Names that users choose keep their spelling. */
export function spelling(parent: string[], key: string): string {
  return shapeOf(schemaAt(parent)) ? plain(key) : key;
}

export const isHeader = (path: string[]): boolean => /^(extra_)?headers$/.test(path.at(-2) ?? "");

/** Every key that is not under a name of the user's choosing, such as `run.reps`. */
export function fixedKeys(path: string[] = []): string[] {
  const shape = shapeOf(schemaAt(path));
  return shape ? Object.keys(shape).flatMap((key) => fixedKeys([...path, key])) : [path.join(".")];
}

/** A dotted key as a path. A name may hold dots, bare (`prices.gpt-4.1.input`) or in quotes. */
export function splitKey(key: string, known: string[][] = []): string[] {
  const words = [...key.trim().matchAll(/"([^"]*)"|'([^']*)'|[^.]+/g)].map((word) => word[1] ?? word[2] ?? word[0]);
  const path: string[] = [];
  while (words.length) {
    const inner = schemaAt(path)?.def.type === "record" ? schemaAt([...path, ""]) : undefined;
    const starts = (name?: string): boolean => `${words.join(".")}.`.startsWith(`${name}.`);
    const used = namesUnder(path, known).filter(starts);
    const field = words.findIndex((word, at) => at > 0 && Object.hasOwn(shapeOf(inner) ?? {}, plain(word)));
    let length = 1;
    if (inner?.def.type === "string") length = words.length;
    else if (used.includes(words[0]!)) length = 1;
    else if (used.length) length = used[0]!.split(".").length;
    else if (field > 0 && path[0] !== "targets") length = field;
    path.push(spelling(path, words.splice(0, length).join(".")));
  }
  return path;
}

/** `VALIDIA_RUN__REPS` as a path. A variable cannot spell case, dashes or dots, so names in use lend theirs. */
export function variablePath(variable: string, known: string[][]): string[] {
  const path: string[] = [];
  const same = (name: string): string => name.toLowerCase().replace(/\W/g, "_");
  for (const word of variable.slice("VALIDIA_".length).split("__")) {
    const fresh = isHeader([...path, word]) ? plain(word).replaceAll("_", "-") : path[2] === "env" ? word : plain(word);
    path.push(namesUnder(path, known).find((name) => same(name) === same(word)) ?? fresh);
  }
  return path;
}

function namesUnder(parent: string[], known: string[][]): string[] {
  return known.flatMap((path) => (parent.every((key, at) => key === path[at]) ? (path[parent.length] ?? []) : []));
}

/** A value typed as JSON or, for a table or a list, as TOML. Undefined for any other text. */
export function typedValue(text: string): unknown {
  try {
    const value = tryJson(text);
    return value === undefined && /^[[{]/.test(text) ? parseToml(`v = ${text}`, "").data.v : value;
  } catch {
    return undefined;
  }
}

/** Text as the type that its key declares. What does not convert stays text, for the schema to refuse. */
export function convert(path: string[], text: string, untyped: boolean): unknown {
  const type = schemaAt(path)?.def.type;
  const word = path.join(".") === "run.fail_under" ? text.trim().replace(/(?<=\d) ?%$/, "") : text.trim();
  if (type === "string") return word;
  if (type === "enum") return word.toLowerCase();
  if (type === "boolean") return /^(true|yes|on|1)$/i.test(word) || (/^(false|no|off|0)$/i.test(word) ? false : text);
  if (type === "number" || type === "union") return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(word) ? +word : word;
  const value = untyped ? typedValue(word) : undefined;
  return value === undefined ? text : value;
}

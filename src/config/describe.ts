import { groupBy } from "../lib/collections.ts";
import { displayPath } from "../lib/files.ts";
import { isTable, mapStrings, valueAt } from "../lib/json.ts";
import { SpecError } from "../lib/problems.ts";
import { redactor } from "../lib/redact.ts";
import { secretsIn, secretsWithin } from "../lib/secrets.ts";
import { suggest } from "../lib/suggest.ts";
import { quote } from "../lib/text.ts";
import { fixedKeys, schemaAt, splitKey } from "./keys.ts";
import type { LoadedConfig } from "./load.ts";
import type { Place } from "./places.ts";
import { masked } from "./secrets.ts";

export interface Setting {
  key: string;
  /** Both are absent where the key is not set. */
  value?: unknown;
  origin?: string;
  /** What lower sources gave, highest first. */
  shadowed: { value?: unknown; origin: string }[];
}

/** Every setting, or those under one key, with its origin. Secrets are hidden, so the result is safe to show. */
export function describeConfig(config: LoadedConfig, only?: string): Setting[] {
  const { entries, winners, settings } = config;
  const given = entries.filter(({ value }) => !isTable(value));
  const own = given.filter((entry) => winners.has(entry)).map(({ path }) => path);
  const all = fixedKeys().flatMap((key) => {
    const under = own.filter((path) => path.join(".").startsWith(`${key}.`));
    return under.length ? under : [key.split(".")];
  });
  const wanted = splitKey(only ?? "", own);
  const paths = all.filter((path) => wanted.every((key, at) => key === path[at]));
  if (!paths.length && !schemaAt(wanted)) {
    const keys = all.map((path) => path.join("."));
    const meant = keys.find((key) => key.endsWith(`.${only}`));
    throw new SpecError(`unknown setting ${quote(only)}; ${meant ? `did you mean '${meant}'?` : suggest(only!, keys)}`);
  }

  const losers = given.filter((entry) => !winners.has(entry));
  const outranked = groupBy(losers, ({ path }) => path.join(".").toLowerCase());
  const redact = redactor([...secretsIn(config.env), ...secretsWithin(settings, config.env)]);
  return (paths.length ? paths : [wanted]).map((path) => {
    const key = path.join(".");
    const shown = (value: unknown): unknown => masked(path.at(-1)!, mapStrings(value, redact));
    const value = valueAt(settings, path);
    const lower = outranked.get(key.toLowerCase()) ?? [];
    const shadowed = lower.map((entry) => ({ value: shown(entry.value), origin: entry.origin() }));
    if (value === undefined || isTable(value)) return { key, shadowed };
    return { key, value: shown(value), origin: config.origin(key), shadowed };
  });
}

/** Every place that was searched, highest first. */
export function describePlaces(config: LoadedConfig): Place[] {
  const near = (path: string): string => displayPath(path, config.cwd);
  return config.places.map((place) => (place.role === "user" ? place : { ...place, path: near(place.path) }));
}

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { createDefu } from "defu";
import type { Table } from "../base/json.ts";
import { readToml } from "../base/toml.ts";
import { parseWith } from "../base/validate.ts";
import { type Config, settingsSchema } from "./schema.ts";

export interface ConfigOptions {
  /** The working folder; the process's by default. */
  cwd?: string;
  /** The folder of the suite in hand, whose validia.toml outranks the project's. */
  suiteDir?: string;
  /** A command's own flags, by dotted key. A string value is converted as `--set` would convert it. */
  flags?: Record<string, { value: unknown; flag: string }>;
  /** Settings given in code. They rank with flags. */
  settings?: Table;
  /** `KEY=VALUE` pairs. */
  set?: string[];
  config?: string;
  profiles?: string[];
  /** The real environment; the process's by default. */
  env?: Record<string, string | undefined>;
}

export async function loadConfig(options: ConfigOptions = {}): Promise<Config> {
  const cwd = resolve(options.cwd ?? ".");
  const file = join(cwd, "validia.toml");
  const flags: Table = {};
  for (const [key, { value }] of Object.entries(options.flags ?? {})) {
    if (value === undefined) continue;
    const path = key.split(".");
    const parent = path.slice(0, -1).reduce((table, part) => (table[part] ??= {}) as Table, flags);
    parent[path.at(-1)!] = typeof value === "string" && /^[\d.]+$/.test(value) ? Number(value) : value;
  }
  const merged = createDefu()(flags, options.settings, existsSync(file) ? readToml(file).data : {});
  return {
    settings: parseWith(settingsSchema, merged),
    cwd,
    env: { ...(options.env ?? process.env) } as Record<string, string>,
    envOrigin: () => "the environment",
    origin: (key) => (options.flags?.[key]?.value === undefined ? "default" : options.flags[key].flag),
    overridden: (key) => options.flags?.[key]?.value !== undefined,
    dirOf: () => cwd,
  };
}

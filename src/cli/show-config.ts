import { dirname } from "node:path";
import { tomlValue } from "../author/toml-text.ts";
import { kindAt } from "../base/files.ts";
import { toJson } from "../base/json.ts";
import { SpecError } from "../base/problems.ts";
import { printable } from "../base/text.ts";
import { describeConfig, describePlaces } from "../settings/describe.ts";
import { type ConfigOptions, loadConfig } from "../settings/load.ts";
import { listKeys } from "../targets/model/keys.ts";
import { print, printJson } from "./output.ts";

interface View {
  key?: string;
  keys: boolean;
  discovery: boolean;
  suite?: string;
  json: boolean;
}

/** Two columns. A long first cell pushes only its own row out. */
function printRows(rows: [string, string][]): void {
  const width = Math.max(0, ...rows.map(([first]) => first.length).filter((length) => length <= 48));
  print(rows.map(([first, second]) => printable(`${first.padEnd(width)}  ${second}`)).join("\n"));
}

function shown(value: unknown): string {
  return typeof value === "string" && !value.includes("\n") ? tomlValue(value) : toJson(value);
}

export async function showConfig(options: ConfigOptions, { key, keys, discovery, suite, json }: View): Promise<void> {
  if (suite !== undefined && !kindAt(suite)) throw new SpecError(`--suite: ${suite}: no such file or folder`);
  const config = await loadConfig({ ...options, suiteDir: suite && kindAt(suite) === "file" ? dirname(suite) : suite });
  if (keys) {
    const found = listKeys(config);
    const lines = found.map(({ provider, summary }) => printable(`${provider} ${summary}`));
    return json ? printJson(found) : print(lines.join("\n"));
  }
  if (discovery) {
    const places = describePlaces(config);
    if (json) return printJson(places);
    return printRows(
      places.map(({ role, path, found }) => [`${role.padEnd(9)}  ${found ? "found" : "not found"}`, path]),
    );
  }

  const settings = describeConfig(config, key);
  if (json) {
    const pairs = settings.filter((one) => one.origin).map((one) => [one.key, one.value] as const);
    return printJson(key === undefined ? Object.fromEntries(pairs.sort(([a], [b]) => (a < b ? -1 : 1))) : settings);
  }
  printRows(
    settings.flatMap(({ key: name, value, origin, shadowed }): [string, string][] => [
      origin ? [`${name} = ${shown(value)}`, `<- ${origin}`] : [name, "- not set"],
      ...(key === undefined ? [] : shadowed).map((lower): [string, string] => [
        `  shadows ${lower.value === undefined ? '""' : shown(lower.value)}`,
        `<- ${lower.origin}`,
      ]),
    ]),
  );
}

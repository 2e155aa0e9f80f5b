import { dirname } from "node:path";
import { defineCommand } from "citty";
import type { Setting } from "../../config/describe.ts";
import { kindAt } from "../../lib/files.ts";
import { toJson } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import { tomlValue } from "../../lib/toml-text.ts";
import { withArgs } from "../command.ts";
import { configOptions, json, option, optional, positional, settingsFlags, toggle } from "../flags.ts";
import { printJson, printLines, printTable } from "../output.ts";

export default defineCommand({
  meta: {
    name: "config",
    description: "Show every setting, and where its value came from",
    examples: ["validia config", "validia config run.reps --suite evals/ticket-triage", "validia config --keys"],
  },
  args: {
    key: optional(positional("One setting or table, shown with what it outranks")),
    keys: toggle("List each provider and where its API key comes from"),
    discovery: toggle("List every place that was searched for settings"),
    suite: option("SUITE", "Show settings as this suite's file or folder sees them"),
    json,
    ...settingsFlags,
  },
  run: withArgs(async (args) => {
    const { key, suite } = args;
    const views = [key && "KEY", args.keys && "--keys", args.discovery && "--discovery"].filter(Boolean);
    if (views.length > 1) throw new SpecError(`${views.join(" and ")} each choose what to show; keep one`);
    if (suite !== undefined && !kindAt(suite)) throw new SpecError(`--suite: ${suite}: no such file or folder`);
    const { loadConfig } = await import("../../config/load.ts");
    const { describeConfig, describePlaces } = await import("../../config/describe.ts");
    const suiteDir = suite && kindAt(suite) === "file" ? dirname(suite) : suite;
    const config = await loadConfig({ ...configOptions(args), suiteDir });
    if (args.keys) {
      const keys = (await import("../../targets/model/keys.ts")).listKeys(config);
      return args.json ? printJson(keys) : printLines(keys.map(({ provider, summary }) => `${provider} ${summary}`));
    }
    if (args.discovery) {
      const places = describePlaces(config);
      if (args.json) return printJson(places);
      return printTable(places.map(({ role, path, found }) => [role, found ? "found" : "not found", path]));
    }
    const settings = describeConfig(config, key);
    if (!args.json) return printTable(settings.flatMap((setting) => rowsOf(setting, key !== undefined)));
    const pairs = settings.filter((one) => one.origin).map((one) => [one.key, one.value] as const);
    printJson(key === undefined ? Object.fromEntries(pairs.sort(([a], [b]) => (a < b ? -1 : 1))) : settings);
  }),
});

function shown(value: unknown = ""): string {
  return typeof value === "string" && !value.includes("\n") ? tomlValue(value) : toJson(value);
}

function rowsOf({ key, value, origin, shadowed }: Setting, withShadowed: boolean): string[][] {
  const lower = withShadowed ? shadowed.map((one) => [`  shadows ${shown(one.value)}`, `<- ${one.origin}`]) : [];
  return [origin ? [`${key} = ${shown(value)}`, `<- ${origin}`] : [key, "- not set"], ...lower];
}

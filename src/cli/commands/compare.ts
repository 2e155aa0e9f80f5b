import { resolve } from "node:path";
import { kindAt } from "../../base/files.ts";
import { numberFlag } from "../args.ts";
import { configFrom, defineCommand, jsonFlag, settingsFlags } from "../command.ts";
import { print, printJson } from "../output.ts";

export default defineCommand({
  meta: { name: "compare", description: "Say whether run B is better or worse than run A" },
  examples: ["validia compare .validia/runs/20261007T143012Z-demo last", "validia compare baseline/ last --max-drop 2"],
  args: {
    run_a: { type: "positional", description: "The run to compare against: a run folder, or last" },
    run_b: { type: "positional", description: "The run with the change" },
    "max-drop": { type: "string", valueHint: "POINTS", description: "Exit 1 on a larger drop, whatever the verdict" },
    all: { type: "boolean", description: "List every case that changed or was not compared" },
    ...jsonFlag,
    ...settingsFlags,
  },
  async run(args) {
    const max_drop = numberFlag("--max-drop", args["max-drop"], 0, 100);
    const { findRun } = await import("../../run/store.ts");
    const { compareRuns } = await import("../../report/compare.ts");
    const { comparisonText, LISTED } = await import("../../report/compare-text.ts");

    // Run folders stand alone, so settings are read only to find a run that is not named by its path.
    const byPath = [args.run_a, args.run_b].every((run) => run !== "last" && kindAt(run));
    const config = byPath ? undefined : await (await import("../../settings/load.ts")).loadConfig(configFrom(args));
    const output = config ? resolve(config.cwd, config.settings.run.output) : ".";
    const [a, b] = [await findRun(args.run_a, { output }), await findRun(args.run_b, { output })];
    const comparison = await compareRuns(a, b, { max_drop, listed: args.json || args.all ? undefined : LISTED });
    if (args.json) printJson(comparison);
    else print(comparisonText(comparison, { all: args.all }));
    return (await import("../results.ts")).exitFor(comparison.outcome);
  },
});

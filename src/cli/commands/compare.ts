import { numberFlag } from "../args.ts";
import { defineCommand, settingsFlags } from "../command.ts";
import { print, printJson } from "../output.ts";
import { reported, reportFlags } from "../report-flags.ts";

export default defineCommand({
  meta: { name: "compare", description: "Say whether run B is better or worse than run A" },
  examples: ["validia compare .validia/runs/20261007T143012Z-demo last", "validia compare baseline/ last --max-drop 2"],
  args: {
    run_a: { type: "positional", description: "The run to compare against: a run folder, or last" },
    run_b: { type: "positional", description: "The run with the change" },
    "max-drop": { type: "string", valueHint: "POINTS", description: "Exit 1 on a larger drop, whatever the verdict" },
    all: { type: "boolean", description: "List every case that changed or was not compared" },
    ...reportFlags,
    ...settingsFlags,
  },
  run: reported(async (args) => {
    const max_drop = numberFlag("--max-drop", args["max-drop"], 0, 100);
    const { exitFor, findRuns } = await import("../results.ts");
    const { compareRuns } = await import("../../report/compare.ts");
    const { comparisonText, LISTED } = await import("../../report/compare-text.ts");

    const [a, b] = await findRuns([args.run_a, args.run_b], args);
    const comparison = await compareRuns(a!, b!, { max_drop, listed: args.json || args.all ? undefined : LISTED });
    args.keep?.({ verdict: comparison.outcome, runs: [], comparisons: [comparison] });
    if (args.json) printJson(comparison);
    else if (!args.quiet) print(comparisonText(comparison, { all: args.all }));
    return exitFor(comparison.outcome);
  }),
});

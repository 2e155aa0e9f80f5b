import { configFrom, defineCommand, settingsFlags } from "../command.ts";
import { reported, reportFlags } from "../report-flags.ts";

export default defineCommand({
  meta: { name: "merge", description: "Join the shards of a split run, and apply its bars" },
  examples: ["validia merge shards/* --fail-under 90"],
  args: {
    run: { type: "positional", multiple: true, description: "Every shard's run folder" },
    "fail-under": { type: "string", valueHint: "PERCENT", description: "Exit 1 when the pass rate is lower" },
    output: { type: "string", alias: "o", valueHint: "DIR", description: "Where the merged run goes" },
    ...reportFlags,
    ...settingsFlags,
  },
  run: reported(async (args) => {
    const [{ configFor }, { findShards, mergeRuns }, { exitFor, showEvaluation }] = await Promise.all([
      import("../../run/options.ts"),
      import("../../run/merge.ts"),
      import("../results.ts"),
    ]);
    const config = await configFor(undefined, {
      ...configFrom(args),
      output: args.output,
      failUnder: args["fail-under"],
    });
    const { output, fail_under } = config.settings.run;
    const shards = (await Promise.all(args.run.map((run) => findShards(run, output)))).flat();
    const stored = shards[0]!.info.bars.fail_under;
    const run = await mergeRuns(shards, {
      output,
      failUnder: config.overridden("run.fail_under") ? fail_under : (stored ?? fail_under),
    });
    await showEvaluation({ verdict: run.summary.verdict, runs: [run] }, args);
    return exitFor(run.summary.verdict);
  }),
});

import { defineCommand } from "citty";
import { withArgs } from "../command.ts";
import { positionals, runFlags, runOptions, settingsFlags } from "../flags.ts";
import { reported, reportFlags } from "../verdict.ts";

export default defineCommand({
  meta: {
    name: "merge",
    description: "Join the shards of a split run, and apply its bars",
    examples: ["validia merge shards/* --fail-under 90"],
  },
  args: { run: positionals("Every shard's run folder"), ...runFlags, ...reportFlags, ...settingsFlags },
  run: withArgs((args) =>
    reported(args, async () => {
      const run = await (await import("../../app/merge.ts")).mergeShards(args.run, runOptions(args));
      return { report: { verdict: run.summary.verdict, runs: [run] } };
    }),
  ),
});

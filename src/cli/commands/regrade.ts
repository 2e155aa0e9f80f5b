import { defineCommand } from "citty";
import { withArgs } from "../command.ts";
import { callFlags, option, positional, runFlags, runOptions, settingsFlags } from "../flags.ts";
import { watched } from "../progress.ts";
import { reported, reportFlags } from "../verdict.ts";

export default defineCommand({
  meta: {
    name: "regrade",
    description: "Grade a run's stored replies by today's checks, without asking the target",
    examples: ["validia regrade last"],
  },
  args: {
    run: positional("A run folder, or last"),
    suite: option("FILE", "The suite whose checks to use; by default the run's own"),
    ...callFlags,
    ...runFlags,
    ...reportFlags,
    ...settingsFlags,
  },
  run: withArgs((args) =>
    reported(args, async () => {
      const { regradeAndCompare } = await import("../../app/regrade.ts");
      const options = { ...runOptions(args), suite: args.suite };
      const [report, interrupted] = await watched((watch) => regradeAndCompare(args.run, { ...options, ...watch }));
      return { report, interrupted };
    }),
  ),
});

import { configFrom, defineCommand, EXIT, settingsFlags } from "../command.ts";
import { reported, reportFlags } from "../report-flags.ts";

export default defineCommand({
  meta: {
    name: "regrade",
    description: "Grade a run's stored replies by today's checks, without asking the target again",
  },
  examples: ["validia regrade last"],
  args: {
    run: { type: "positional", description: "A run folder, or last" },
    suite: {
      type: "string",
      valueHint: "FILE",
      description: "The suite whose checks to use; by default the run's own",
    },
    judge: { type: "string", valueHint: "MODEL", description: "The model or target that judges" },
    "fail-under": { type: "string", valueHint: "PERCENT", description: "Exit 1 when the pass rate is lower" },
    concurrency: { type: "string", alias: "j", valueHint: "N", description: "Judge calls at once, or auto" },
    output: { type: "string", alias: "o", valueHint: "DIR", description: "Where the new run goes" },
    ...reportFlags,
    ...settingsFlags,
  },
  run: reported(async (args) => {
    const [{ regrade }, { watched }, { exitFor, showEvaluation }] = await Promise.all([
      import("../../evaluate/regrade.ts"),
      import("../progress.ts"),
      import("../results.ts"),
    ]);
    const { suite, judge, concurrency, output } = args;
    const options = {
      ...configFrom(args),
      suite,
      judge,
      concurrency,
      output,
      failUnder: args["fail-under"],
      scripts: true,
    };
    const { result, interrupted } = await watched((watch) => regrade(args.run, { ...options, ...watch }));
    await showEvaluation({ verdict: result.summary.verdict, runs: [result] }, args);
    return interrupted ? EXIT.interrupted : exitFor(result.summary.verdict);
  }),
});

import { defineCommand, settingsFlags } from "../command.ts";
import { reported, reportFlags } from "../report-flags.ts";

export default defineCommand({
  meta: { name: "report", description: "Show stored runs again, or write them as HTML, JUnit, Markdown or CSV" },
  examples: ["validia report last --html report.html", "validia report runs/* --junit junit.xml --markdown summary.md"],
  args: {
    run: { type: "positional", multiple: true, description: "Run folders, or last" },
    ...reportFlags,
    ...settingsFlags,
  },
  run: reported(async (args) => {
    const { exitFor, findRuns, showEvaluation } = await import("../results.ts");
    const { reportOn } = await import("../../report/stored.ts");
    const report = await reportOn(await findRuns(args.run, args));
    await showEvaluation(report, args);
    return exitFor(report.verdict);
  }),
});

import { defineCommand, settingsFlags } from "../command.ts";
import { reported, reportFlags } from "../report-flags.ts";

export default defineCommand({
  meta: { name: "report", description: "Show stored runs again, or write them as HTML, JUnit, Markdown or CSV" },
  examples: ["validia report last --html report.html", "validia report runs/* --junit junit.xml --markdown summary.md"],
  args: {
    run: { type: "positional", multiple: true, description: "Run folders, folders of them, or last" },
    ...reportFlags,
    ...settingsFlags,
  },
  run: reported(async (args) => {
    const { exitFor, findRuns, showEvaluation } = await import("../results.ts");
    const { reportOn } = await import("../../report/stored.ts");
    const { runsWithin } = await import("../../run/store.ts");
    // Here a folder of runs is all of them: to show only the last could hide one that failed.
    const names = args.run.flatMap((name) => {
      const within = name && name !== "last" ? runsWithin(name) : [];
      return within.length ? within : name;
    });
    const report = await reportOn(await findRuns(names, args));
    await showEvaluation(report, args);
    return exitFor(report.verdict);
  }),
});

import { configFrom, defineCommand, EXIT, jsonFlag, settingsFlags } from "../command.ts";
import { print, printJson } from "../output.ts";

export default defineCommand({
  meta: { name: "calibrate", description: "Measure a suite's judge against replies that you have labelled" },
  examples: ["validia calibrate evals/support/suite.toml --labels labels.csv --judge claude-sonnet-5-5"],
  args: {
    suite: { type: "positional", description: "The suite whose judge checks are measured" },
    labels: {
      type: "string",
      valueHint: "FILE",
      required: true,
      description: "CSV or JSONL rows of case, reply and pass",
    },
    judge: { type: "string", valueHint: "MODEL", description: "The model or target that judges" },
    model: {
      type: "string",
      alias: "m",
      valueHint: "MODEL",
      description: "The model under test, which judges if no other is set",
    },
    concurrency: { type: "string", alias: "j", valueHint: "N", description: "Calls at once, or auto" },
    retries: { type: "string", valueHint: "N", description: "Extra attempts after a passing fault" },
    ...jsonFlag,
    ...settingsFlags,
  },
  async run(args) {
    const { loadSuite } = await import("../../formats/load.ts");
    const { readLabels } = await import("../../formats/labels.ts");
    const { calibrate } = await import("../../run/calibrate.ts");
    const { watched } = await import("../progress.ts");

    const { judge, model, concurrency, retries } = args;
    const options = { ...configFrom(args), judge, model, concurrency, retries, scripts: true };
    const suite = await loadSuite(args.suite);
    const rows = await readLabels(args.labels, suite);
    const { result, interrupted } = await watched((watch) => calibrate(suite, rows, { ...options, ...watch }));
    if (args.json) printJson(result);
    else print((await import("../../report/calibration.ts")).calibrationText(result));
    return interrupted ? EXIT.interrupted : result.errors.length ? EXIT.noVerdict : EXIT.ok;
  },
});

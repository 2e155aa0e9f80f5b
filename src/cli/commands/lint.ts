import { configFrom, defineCommand, EXIT, jsonFlag, settingsFlags } from "../command.ts";
import { categoryFlag, modelFlag } from "../rules/flags.ts";

export default defineCommand({
  meta: { name: "lint", description: "Check prompts, tool descriptions and suites for known weaknesses, offline" },
  examples: [
    "validia lint evals/billing/prompt.md -m claude-sonnet-5-5",
    "validia lint evals --fail-on warning --format github",
    "validia lint prompt.md --fix",
  ],
  args: {
    paths: {
      type: "positional",
      multiple: true,
      description: "Prompt files, suites or folders; - reads standard input",
    },
    ...modelFlag,
    ...categoryFlag,
    rules: { type: "string", valueHint: "NAME", multiple: true, description: "Run only this rule, category or kind" },
    "fail-on": {
      type: "string",
      options: ["error", "warning"],
      valueHint: "error|warning",
      description: "The severity at which to exit 1",
    },
    fix: { type: "boolean", description: "Apply the mechanical cures to the files" },
    format: {
      type: "string",
      options: ["text", "json", "sarif", "github"],
      valueHint: "text|json|sarif|github",
      description: "How to print the findings",
    },
    "no-guidance": { type: "boolean", description: "Leave out the writing advice for the model" },
    ...jsonFlag,
    ...settingsFlags,
  },
  async run(args) {
    const [{ lintFiles }, { chooseFormat, printReport, readInput }] = await Promise.all([
      import("../../lint/files.ts"),
      import("../lint.ts"),
    ]);
    const format = chooseFormat(args.format, args.json);
    const report = await lintFiles(args.paths, {
      ...configFrom(args),
      flags: { "lint.fail_on": { value: args["fail-on"], flag: "--fail-on" } },
      model: args.model,
      categories: args.category,
      rules: args.rules.length ? args.rules : undefined,
      fix: args.fix,
      stdin: args.paths.includes("-") && !args.fix ? await readInput() : undefined,
    });
    printReport(report, format, !args["no-guidance"]);
    return report.failed ? EXIT.gate : EXIT.ok;
  },
});

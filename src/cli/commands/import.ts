import { printable } from "../../base/text.ts";
import { defineCommand, jsonFlag } from "../command.ts";
import { log, print, printJson } from "../output.ts";

export default defineCommand({
  meta: { name: "import", description: "Turn a promptfoo config into a suite" },
  examples: [
    "validia import promptfooconfig.yaml",
    "validia import promptfooconfig.yaml -o evals/support --skip-unsupported",
  ],
  args: {
    config: { type: "positional", required: false, description: "The config, or its folder; this folder's by default" },
    output: { type: "string", alias: "o", valueHint: "DIR", description: "The folder to write (evals/NAME)" },
    "skip-unsupported": { type: "boolean", description: "Leave out what cannot be carried over, and write the rest" },
    ...jsonFlag,
  },
  async run(args) {
    const { importPromptfoo } = await import("../../formats/promptfoo/import.ts");
    const result = await importPromptfoo(args.config ?? ".", {
      output: args.output,
      skip_unsupported: args["skip-unsupported"],
    });
    if (args.json) return printJson(result);
    for (const note of result.notes) log.info(`note: ${note}`);
    for (const skipped of result.skipped) log.warn(`left out: ${skipped}`);
    const lines = [
      ...result.written.map((path) => `wrote ${path}`),
      "",
      "Run it with:",
      ...result.commands.map((command) => `  ${command}`),
    ];
    print(lines.map(printable).join("\n"));
  },
});

// The one command that belongs to compat/. To build without that folder, delete this file and its line in root.ts.
import { defineCommand } from "citty";
import { withArgs } from "../command.ts";
import { json, option, optional, positional, toggle } from "../flags.ts";
import { log, printJson, printLines } from "../output.ts";

export default defineCommand({
  meta: {
    name: "import",
    description: "Turn a promptfoo config into a suite",
    examples: [
      "validia import promptfooconfig.yaml",
      "validia import promptfooconfig.yaml -o evals/support --skip-unsupported",
    ],
  },
  args: {
    config: optional(positional("The config, or its folder; this folder's by default")),
    output: option("DIR", "The folder to write (evals/NAME)", { alias: "o" }),
    "skip-unsupported": toggle("Leave out what cannot be carried over, and write the rest"),
    json,
  },
  run: withArgs(async ({ config = ".", output, "skip-unsupported": skip_unsupported, json }) => {
    const { importPromptfoo } = await import("../../compat/promptfoo/import.ts");
    const result = await importPromptfoo(config, { output, skip_unsupported });
    if (json) return printJson(result);
    for (const note of result.notes) log.info(`note: ${note}`);
    for (const skipped of result.skipped) log.warn(`left out: ${skipped}`);
    printLines(result.written.map((path) => `wrote ${path}`));
    printLines(["", "Run it with:", ...result.commands.map((command) => `  ${command}`)]);
  }),
});

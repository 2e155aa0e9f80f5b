import { defineCommand } from "citty";
import { withArgs } from "../command.ts";
import { json } from "../flags.ts";
import { printJson, write } from "../output.ts";

export default defineCommand({
  meta: {
    name: "template",
    description: "Print the prompt builder's built-in template",
    examples: ["validia template > prompt.toml"],
  },
  args: { json },
  run: withArgs(async ({ json }) => {
    const { defaultTemplate, templateText } = await import("../../author/prompt/template.ts");
    if (json) printJson(defaultTemplate());
    else write(1, templateText());
  }),
});

import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "template", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("template is not built yet");
  },
});

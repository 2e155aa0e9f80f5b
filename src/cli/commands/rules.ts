import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "rules", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("rules is not built yet");
  },
});

import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "regrade", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("regrade is not built yet");
  },
});

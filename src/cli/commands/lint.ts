import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "lint", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("lint is not built yet");
  },
});

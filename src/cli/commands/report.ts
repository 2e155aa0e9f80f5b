import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "report", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("report is not built yet");
  },
});

import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "check", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("check is not built yet");
  },
});

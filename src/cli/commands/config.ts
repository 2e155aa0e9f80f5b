import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "config", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("config is not built yet");
  },
});

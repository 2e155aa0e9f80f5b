import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "init", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("init is not built yet");
  },
});

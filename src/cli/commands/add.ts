import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "add", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("add is not built yet");
  },
});

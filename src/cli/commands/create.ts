import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "create", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("create is not built yet");
  },
});

import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "merge", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("merge is not built yet");
  },
});

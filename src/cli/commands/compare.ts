import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "compare", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("compare is not built yet");
  },
});

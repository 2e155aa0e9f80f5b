import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "run", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("run is not built yet");
  },
});

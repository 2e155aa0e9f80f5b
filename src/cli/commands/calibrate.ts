import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "calibrate", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("calibrate is not built yet");
  },
});

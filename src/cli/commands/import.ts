import { SpecError } from "../../base/problems.ts";
import { defineCommand } from "../command.ts";

export default defineCommand({
  meta: { name: "import", description: "Not built yet" },
  examples: [],
  args: {},
  async run() {
    throw new SpecError("import is not built yet");
  },
});

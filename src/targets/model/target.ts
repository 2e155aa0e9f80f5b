import { SpecError } from "../../base/problems.ts";
import { modelTable } from "../../settings/schema.ts";
import { defineTarget } from "../types.ts";

export default defineTarget({
  schema: modelTable,
  create() {
    throw new SpecError("model targets are not built yet");
  },
});

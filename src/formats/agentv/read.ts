import { SpecError } from "../../base/problems.ts";
import type { Reader } from "../types.ts";

const read: Reader = async (_text, path) => {
  throw new SpecError(`${path}: this format is not built yet`);
};

export default read;

import { SpecError } from "../lib/problems.ts";
import type { Suite } from "./types.ts";

/** Untyped callers pass a suite's path, or the promise of a suite. */
export function refuseUnloaded(suite: Suite): void {
  if (!Array.isArray(suite?.cases)) throw new SpecError("suite: expected a loaded suite; use `await loadSuite(path)`");
}

import { SpecError } from "../lib/problems.ts";
import type { Suite } from "./types.ts";

/** Untyped callers pass a suite's path, the promise of a suite, or a definition, whose cases lack the suite's checks. */
export function refuseUnloaded(suite: Suite): void {
  if (!Array.isArray(suite?.cases) || typeof suite.path !== "string")
    throw new SpecError("suite: expected a loaded suite; use `await loadSuite(path)`");
}

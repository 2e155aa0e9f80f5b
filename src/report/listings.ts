import type { Style } from "./style.ts";
import type { Write } from "./types.ts";
import type { ReportView } from "./view/index.ts";
import type { RunView } from "./view/run.ts";

/**
 * Another way for the terminal to list cases, which a suite names as its `listing`. It writes the cases of these runs
 * before any totals. It may return a `summary` to stand for all their blocks, and a `time` for the closing line.
 */
export type Listing = (
  runs: RunView[],
  view: ReportView,
  style: Style,
  write: Write,
) => Promise<{ summary?: string; time?: string }>;

/** A run that names no listing here gets the usual list of failing cases. */
export const listings = new Map<string | undefined, () => Promise<Listing>>();

/** Names that share a `load` are listed together. */
export function registerListing(name: string, load: () => Promise<Listing>): void {
  listings.set(name, load);
}

import type { Case } from "./types.ts";

/** A reply that someone has labelled. */
export interface Labelled {
  /** Its place in the file, such as `labels.csv:12`. */
  where(): string;
  /** Its case, with only the checks that ask a judge. */
  item: Case;
  reply: string;
  pass: boolean;
}

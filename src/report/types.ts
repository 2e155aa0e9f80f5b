import type { ReportView } from "./view/index.ts";

export type Write = (text: string) => void;

/** A kind of report file. */
export interface Reporter {
  /** How every such report starts, in every version. A file that starts otherwise is the user's, and is kept. */
  mark: RegExp;
  render(view: ReportView, write: Write): void | Promise<void>;
}

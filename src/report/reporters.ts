import type { Reporter } from "./types.ts";

/** Every kind of report file. Each gets its flag, with this description, on every command that reports. */
export const REPORTERS = {
  html: { description: "Write a page to explore the results in", load: () => import("./html/index.ts") },
  junit: { description: "Write JUnit XML, for CI", load: () => import("./junit.ts") },
  markdown: { description: "Write a summary, for a job's page or a pull request", load: () => import("./markdown.ts") },
  csv: { description: "Write every trial, for a spreadsheet", load: () => import("./csv.ts") },
} satisfies Record<string, { description: string; load(): Promise<{ default: Reporter }> }>;

export type ReportName = keyof typeof REPORTERS;

import type { Reporter } from "./contents.ts";

export interface ReportKind {
  /** For help. */
  description: string;
  /** Text near the start of every such report, by which an earlier one is told from a file of the user's. */
  mark: string;
  /** A file named like this is replaced whatever it holds, as no suite reads one. */
  replaces?: RegExp;
  load(): Promise<{ default: Reporter }>;
}

/** Every kind of report file. Each gets its flag on every command that reports. */
export const REPORTERS = {
  html: {
    description: "Write a page to explore the results in",
    mark: '<meta name="generator" content="validia',
    replaces: /\.html?$/i,
    load: () => import("./html/index.ts"),
  },
  junit: {
    description: "Write JUnit XML, for CI",
    mark: '<testsuites name="validia"',
    replaces: /\.xml$/i,
    load: () => import("./junit.ts"),
  },
  markdown: {
    description: "Write a summary, for a job's page or a pull request",
    mark: "<!-- validia report -->",
    load: () => import("./markdown.ts"),
  },
  csv: {
    description: "Write every trial, for a spreadsheet",
    mark: "case,rep,outcome,score,",
    load: () => import("./csv.ts"),
  },
} satisfies Record<string, ReportKind>;

export type ReportName = keyof typeof REPORTERS;

import type { Report } from "../report/contents.ts";
import { REPORTERS, type ReportName } from "../report/reporters.ts";
import { jsonFlag, type Values } from "./command.ts";

const names = Object.keys(REPORTERS) as ReportName[];

const fileFlags = Object.fromEntries(
  names.map((name) => [name, { type: "string", valueHint: "FILE", description: REPORTERS[name].description }]),
) as Record<ReportName, { type: "string"; valueHint: string; description: string }>;

/** The flags of every command that ends in a verdict on runs. Its `run` goes through `reported`. */
export const reportFlags = {
  ...fileFlags,
  annotations: { type: "boolean", description: "Print what failed as GitHub Actions annotations" },
  ...jsonFlag,
} as const;

export type ReportArgs = Values<typeof reportFlags>;

/** What `reported` adds to a command's arguments. */
export interface Reporting {
  /** Takes what the command came to, for its reports. */
  keep?(report: Report): void;
  /** A report goes to stdout, in place of the text for a terminal. */
  quiet?: boolean;
}

/** Makes a command write the reports that its flags ask for, however it ends. */
export function reported<Args extends ReportArgs>(
  command: (args: Args & Reporting) => Promise<number>,
): (args: Args) => Promise<number> {
  return async (args) => {
    const asked = names.filter((name) => args[name] !== undefined);
    if (!asked.length && !args.annotations) return command(args);
    return (await import("./reporting.ts")).reporting(args, asked, command);
  };
}

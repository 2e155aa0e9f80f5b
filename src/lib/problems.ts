import { withoutKeys } from "./secret-shapes.ts";

/**
 * The one error for bad input: a suite, a setting, a flag or a spec. Each problem is a line that says where, what is
 * wrong and the cure, such as `suite.toml:12: cases[2].expected: 'urgnt' is not a label; did you mean 'urgent'?`.
 */
export class SpecError extends Error {
  readonly problems: string[];

  static {
    // Bundlers rename classes, and runtimes print an error by these two names.
    Object.defineProperty(this, "name", { value: "SpecError" });
    this.prototype.name = "SpecError";
  }

  constructor(problems: string | string[]) {
    const list = [problems].flat().map(withoutKeys);
    super(list.join("\n"));
    this.problems = list;
  }
}

export type Path = readonly PropertyKey[];

/** A problem at a place inside parsed data, before a reader has turned that place into a line. */
export interface Issue {
  path: Path;
  message: string;
}

/** `["cases", 2, "id"]` as `cases[2].id`. */
export function formatPath(path: Path): string {
  return path.map((key, at) => (typeof key === "number" ? `[${key}]` : `${at ? "." : ""}${String(key)}`)).join("");
}

/** Issues as problem lines, in file order. Lines are looked up only here, so a clean load never pays for them. */
export function describeIssues(issues: Issue[], file?: string, lineOf?: (path: Path) => number | undefined): string[] {
  return issues
    .map((issue) => ({ ...issue, line: lineOf?.(issue.path) }))
    .sort((a, b) => (a.line ?? 0) - (b.line ?? 0))
    .map(({ path, message, line }) => [file && (line ? `${file}:${line}` : file), formatPath(path), message])
    .map((parts) => parts.filter(Boolean).join(": "));
}

/** Runs one step of a load, keeping its problems for later so that all of them are reported at once. */
export async function collect<T>(problems: string[], step: () => T | Promise<T>): Promise<T | undefined> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    for (const problem of error.problems) problems.push(problem);
    return undefined;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** A system error's code, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

export const isSystemError = (error: unknown): boolean => /^E[A-Z]+$/.test(codeOf(error) ?? "");

import { relative, resolve, sep } from "node:path";
import { refuseUnloaded } from "../core/loaded.ts";
import type { AnswerType, Case, Suite, Tool } from "../core/types.ts";
import { countIn } from "../lib/collections.ts";

export interface SuiteDescription {
  /** The suite's file and its prompt's: relative to the root where one is given, else absolute. */
  path: string;
  prompt: string | null;
  description: string;
  answer: AnswerType | null;
  labels: string[];
  required: string[];
  tools: Required<Omit<Tool, "strict">>[];
  /** How many cases have each first tag. */
  groups: Record<string, number>;
  cases: Pick<Case, "id" | "tags" | "input">[];
  /** The lint rules that apply; null for all. */
  rules: string[] | null;
}

/** A suite as plain data for a front end. It leaves out the expected answers. */
export function describeSuite(suite: Suite, root?: string): SuiteDescription {
  refuseUnloaded(suite);
  const shown = (path: string): string =>
    (root === undefined ? path : relative(resolve(root), path)).replaceAll(sep, "/");
  const groups = new Map<string, number>();
  for (const { tags } of suite.cases) countIn(groups, tags[0] ?? "untagged");
  return {
    path: shown(suite.path),
    prompt: suite.prompt_file ? shown(suite.prompt_file) : null,
    description: suite.description ?? "",
    answer: suite.grade?.type ?? null,
    labels: suite.grade?.labels ?? [],
    required: suite.grade?.required ?? [],
    tools: (suite.tools ?? []).map(({ name, description = "", parameters }) => ({ name, description, parameters })),
    groups: Object.fromEntries(groups),
    cases: suite.cases.map(({ id, tags, input }) => ({ id, tags, input })),
    rules: suite.rules ?? null,
  };
}

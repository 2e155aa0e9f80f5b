import type { Suite } from "../core/types.ts";

export interface LoadOptions {
  /** The working folder; the process's by default. */
  cwd?: string;
  /** The real environment; the process's by default. */
  env?: Record<string, string | undefined>;
  /** Stands in for the suite's own prompt. */
  prompt?: { text: string; path: string };
  /** The targets that the command names. With one, a suite needs no prompt of its own. */
  target?: string | string[];
  /** The replies are given, or a stored run says who gives them, so a suite needs no prompt or target of its own. */
  answered?: boolean;
  /** For Timbal's files: the runnable of evals that name none. */
  runnable?: string;
  /** For AgentV's files: the targets.yaml to use, and the score that passes. */
  targetsFile?: string;
  threshold?: number;
}

/** A suite, with what its reader passed over. */
export type Loaded = Suite & { notes?: string[] };

/** Translates one file's text into a Suite, or throws a SpecError with every problem in it. `path` is absolute. */
export type Reader = (text: string, path: string, options: LoadOptions) => Promise<Loaded>;

/** The exit codes that scripts rely on. */
export const EXIT = { ok: 0, gate: 1, usage: 2, noVerdict: 3, interrupted: 130 } as const;

/** citty's definition of an argument, with what our stricter parsing adds. flags.ts makes them. */
export interface Arg<Value = unknown> {
  type: "string" | "boolean" | "positional";
  description: string;
  alias?: string;
  valueHint?: string;
  required?: boolean;
  /** A flag may be repeated; a positional takes all that are left. */
  multiple?: boolean;
  /** A repeatable flag that also takes every plain word after it. */
  greedy?: boolean;
  /** The value of a flag given without one. */
  bare?: string;
  options?: readonly string[];
  /** Never set: it carries the type of what is parsed. */
  parsed?: [Value];
}

export type Values<Args> = { [Name in keyof Args]: Args[Name] extends Arg<infer Value> ? Value : never };

/** A command is data, from which its parsing, help, completions and reference all derive. */
export interface Command<Args extends Record<string, Arg> = Record<string, Arg>> {
  meta: { name: string; description: string };
  examples: string[];
  args: Args;
  subCommands?: Record<string, () => Promise<{ default: Command }>>;
  /** Returns the exit code; nothing means 0. Import heavy modules in here, so that help stays quick. */
  run?(args: Values<Args>): Promise<number | void>;
}

export function defineCommand<Args extends Record<string, Arg>>(command: Command<Args>): Command {
  return command as Command;
}

/** Thrown when the user gives up, by Ctrl-C (130) or by ending the input at a question (2). */
export class Cancelled extends Error {
  readonly code: number;

  constructor(code: number) {
    super("cancelled; nothing was written");
    this.code = code;
  }
}

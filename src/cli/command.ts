/** The exit codes that scripts rely on. */
export const EXIT = { ok: 0, gate: 1, usage: 2, noVerdict: 3, interrupted: 130 } as const;

/** citty's definition of an argument, with what our stricter parsing adds. */
export interface Arg {
  type: "string" | "boolean" | "positional";
  description: string;
  alias?: string;
  valueHint?: string;
  /** Positionals are required unless this is false; flags only if it is true. */
  required?: boolean;
  /** A flag may be repeated; a positional takes all that are left. */
  multiple?: boolean;
  /** A repeatable flag that also takes every plain word after it. */
  greedy?: boolean;
  /** The value of a flag given without one. */
  bare?: string;
  options?: readonly string[];
}

type Word<A extends Arg> = A["options"] extends readonly (infer Option)[] ? Option : string;

export type Values<Args extends Record<string, Arg>> = {
  [Name in keyof Args]: Args[Name] extends { type: "boolean" }
    ? boolean
    : Args[Name] extends { multiple: true }
      ? Word<Args[Name]>[]
      : Args[Name] extends { required: false }
        ? Word<Args[Name]> | undefined
        : Args[Name] extends { type: "positional" } | { required: true }
          ? Word<Args[Name]>
          : Word<Args[Name]> | undefined;
};

/** A command is data, from which its parsing, help, completions and reference all derive. */
export interface Command<Args extends Record<string, Arg> = Record<string, Arg>> {
  meta: { name: string; description: string };
  examples: string[];
  args: Args;
  subCommands?: Commands;
  /** Returns the exit code; nothing means 0. Import heavy modules in here, so that help stays quick. */
  run?(args: Values<Args>): Promise<number | void>;
}

export type Commands = Record<string, () => Promise<{ default: Command<any> }>>;

export function defineCommand<const Args extends Record<string, Arg>>(command: Command<Args>): Command<Args> {
  return command;
}

/** Thrown when the user gives up, by Ctrl-C (130) or by ending the input at a question (2). */
export class Cancelled extends Error {
  readonly code: number;

  constructor(code: number, message = "cancelled; nothing was written") {
    super(message);
    this.code = code;
  }
}

export const jsonFlag = { json: { type: "boolean", description: "Print the result as JSON" } } as const;

export const settingsFlags = {
  config: { type: "string", alias: "c", valueHint: "FILE", description: "A settings file that outranks the others" },
  profile: { type: "string", alias: "p", valueHint: "NAME", multiple: true, description: "Overlay validia.NAME.toml" },
  set: { type: "string", valueHint: "KEY=VALUE", multiple: true, description: "Set one setting for this command" },
} as const;

/** The settings flags as `loadConfig` takes them. */
export function configFrom(args: Values<typeof settingsFlags>): { config?: string; profiles: string[]; set: string[] } {
  return { config: args.config, profiles: args.profile, set: args.set };
}

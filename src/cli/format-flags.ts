// The flags of `run` that a suite format has registered for itself.
import { formatFlags as registered } from "../formats/registry.ts";
import type { LoadOptions } from "../formats/types.ts";
import { numberFlag, option } from "./flags.ts";

const flags = Object.entries(registered());

/** Their names are not known until the program runs, so they add nothing to the type of a command's arguments. */
export const formatFlags: object = Object.fromEntries(
  flags.map(([name, { valueHint, description }]) => [name, option(valueHint, description)]),
);

/** Those flags' values, as the options of a load. */
export function formatOptions(args: Record<string, unknown>): LoadOptions {
  return Object.fromEntries(
    flags.map(([name, { option, max }]) => {
      const value = args[name] as string | undefined;
      return [option, max === undefined ? value : numberFlag(`--${name}`, value, max)];
    }),
  );
}

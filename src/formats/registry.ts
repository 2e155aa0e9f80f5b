// The kinds of file that hold suites. Our own are registered in load.ts, and any others from outside this folder.
import type { Loaded, LoadOptions } from "./types.ts";

/** A flag of `validia run` that only one format reads. */
export interface FormatFlag {
  /** The key of `LoadOptions` that takes its value. */
  option: keyof LoadOptions;
  /** How help shows its value, such as `FILE`. */
  valueHint: string;
  description: string;
  /** Set where the value is a number, from 0 to this. */
  max?: number;
}

export interface Format {
  /** The file names that are suites wherever a folder holds them. */
  names: RegExp;
  /** Other file names that may be suites, and how to tell by the text. A folder's run takes those that are. */
  others?: { names: RegExp; isSuite(text: string, name: string): boolean };
  /** Whether it reads this file. Formats are asked in the order that they were registered. */
  claims(path: string, text: string): boolean;
  /** Translates the text into a Suite, or throws a SpecError with every problem in it. `path` is absolute. */
  read(text: string, path: string, options: LoadOptions): Promise<Loaded>;
  /** By the flag's name, without dashes. */
  flags?: Record<string, FormatFlag>;
}

export const formats: Format[] = [];

export function registerFormat(format: Format): void {
  formats.push(format);
}

/** The flags of every format. */
export const formatFlags = (): Record<string, FormatFlag> => Object.assign({}, ...formats.map(({ flags }) => flags));

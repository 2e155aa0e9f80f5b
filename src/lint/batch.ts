import { displayPath } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import { withSafeCures } from "./fix.ts";
import { silence } from "./ignore.ts";
import type { Setup } from "./inputs.ts";
import type { Prose } from "./prose.ts";
import type { Finding } from "./rule.ts";
import { lintProse, prepareFor, type TextOptions } from "./text.ts";

export interface Found extends Finding {
  /** The tool or parameter, within a tools file. */
  part?: string;
  silenced?: boolean;
}

/** The findings in one file, with what applied to it. */
export interface Batch {
  file: string;
  setup: Setup;
  findings: Found[];
}

/** A text in a file. */
export interface Passage extends Pick<TextOptions, "scope"> {
  text: string;
  part?: string;
  /** Where an index of the text stands in the file, if the text is only a piece of it. */
  position?: Prose["position"];
}

export async function lintPassage(file: string, passage: Passage, setup: Setup): Promise<Found[]> {
  const { text, scope, part, position } = passage;
  const prose = prepareFor(text, setup.pack);
  if (position) prose.position = (index) => position(prose.raw.back(index));
  const ignores = await setup.ignores(file);
  try {
    const found = withSafeCures(lintProse(prose, setup.pack, { scope }), text, setup.values);
    return silence(found, ignores, setup.pack, file, part, prose);
  } catch (error) {
    throw error instanceof SpecError ? new SpecError(`${displayPath(file)}: ${error.message}`) : error;
  }
}

export async function lintPrompt(file: string, text: string, setup: Setup): Promise<Batch> {
  // UTF-16 without a BOM decodes as UTF-8, with a NUL between the letters that no rule would see past.
  if (text.includes("\0"))
    throw new SpecError(`${displayPath(file)}: holds a NUL byte, as UTF-16 and binary files do; save it as UTF-8 text`);
  return { file, setup, findings: await lintPassage(file, { text }, setup) };
}

import { displayPath } from "../base/files.ts";
import { SpecError } from "../base/problems.ts";
import { unsilenced } from "./ignore.ts";
import type { Setup } from "./inputs.ts";
import type { Prose } from "./prose.ts";
import type { Finding } from "./rule.ts";
import { withSafeCures } from "./safe-fix.ts";
import { lintProse, prepareFor, type TextOptions } from "./text.ts";

/** The findings in one text, with where it is and what applied to it. */
export interface Batch {
  file: string;
  /** The tool or parameter, within a tools file. */
  part?: string;
  setup: Setup;
  findings: Finding[];
  silenced: number;
}

export async function batchOf(
  file: string,
  all: Finding[],
  setup: Setup,
  part?: string,
  prose?: Prose,
): Promise<Batch> {
  const findings = unsilenced(all, await setup.ignores(file), setup.pack, file, part, prose);
  return { file, part, setup, findings, silenced: all.length - findings.length };
}

export async function lintPrompt(
  file: string,
  text: string,
  setup: Setup,
  scope?: TextOptions["scope"],
  part?: string,
): Promise<Batch> {
  // UTF-16 without a BOM decodes as UTF-8, with a NUL between the letters that no rule would see past.
  if (!scope && text.includes("\0"))
    throw new SpecError(`${displayPath(file)}: holds a NUL byte, as UTF-16 and binary files do; save it as UTF-8 text`);
  const prose = prepareFor(text, setup.pack);
  let found: Finding[];
  try {
    found = lintProse(prose, setup.pack, { scope });
  } catch (error) {
    throw error instanceof SpecError ? new SpecError(`${displayPath(file)}: ${error.message}`) : error;
  }
  return batchOf(file, withSafeCures(found, text, setup.values), setup, part, prose);
}

// Lints one text in a file: a whole prompt, or one string of a JSON file.
import { displayPath } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import { silence } from "./ignore.ts";
import { prepare, type Prose } from "./prose.ts";
import type { Finding, PassageFinding } from "./rule.ts";
import type { Setup } from "./setup.ts";
import { lintProse, rulesFor, type TextOptions } from "./text.ts";

export interface FileResult {
  file: string;
  setup: Setup;
  findings: PassageFinding[];
  /** Whether any rule that is on reads this kind of file. */
  checked: boolean;
}

export interface Passage extends Pick<TextOptions, "scope"> {
  text: string;
  part?: string;
  /** Where an index of the text stands in the file, if the text is only a piece of it. */
  position?: Prose["position"];
}

const CAPITALS_RULES = ["wording/capitals", "tools/capitals-in-tool"];

export function lintPassage(file: string, { text, scope, part, position }: Passage, setup: Setup): PassageFinding[] {
  const { pack } = setup;
  const prose = prepare(text, pack.secret_rules);
  if (position) prose.position = (index) => position(prose.raw.back(index));
  const ignores = setup.ignores(file);
  // A word in capitals that the suite grades by, such as the label IMPORTANT, is not emphasis.
  const isSuiteValue = ({ rule, excerpt }: Finding) => CAPITALS_RULES.includes(rule) && setup.values().has(excerpt);
  try {
    const findings = lintProse(prose, pack, { scope }).filter((finding) => !isSuiteValue(finding));
    return silence(findings, ignores, pack, file, part, prose);
  } catch (error) {
    throw error instanceof SpecError ? new SpecError(`${displayPath(file)}: ${error.message}`) : error;
  }
}

export function lintPrompt(file: string, text: string, setup: Setup): FileResult {
  // UTF-16 without a BOM decodes as UTF-8, with a NUL between the letters that no rule would see past.
  if (text.includes("\0"))
    throw new SpecError(`${displayPath(file)}: holds a NUL byte, as UTF-16 and binary files do; save it as UTF-8 text`);
  if (!/[^\s\p{Cf}]/u.test(text))
    throw new SpecError(`${displayPath(file)}: the prompt is empty; write it, or remove the file`);
  return { file, setup, findings: lintPassage(file, { text }, setup), checked: rulesFor(setup.pack).length > 0 };
}

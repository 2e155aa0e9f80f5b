import { compile } from "./compile.ts";
import { parse } from "./parse.ts";
import { search } from "./search.ts";

interface PatternMatch {
  /** In UTF-16 units. */
  index: number;
  text: string;
}

/** Both methods throw, rather than hang or guess, when the pattern backtracks without end on the text. */
export interface Pattern {
  /** Whether it matches anywhere in the text. */
  test(text: string): boolean;
  /** Every match, from left to right, none overlapping. */
  matches(text: string): PatternMatch[];
}

export interface PatternOptions {
  /** Default: python. */
  dialect?: "python" | "javascript";
  /** Letters, as the dialect spells them: any of `aimsx` for Python. */
  flags?: string;
}

const compiled = new Map<string, Pattern>();

/**
 * A user's regular expression, or an Error that says what is wrong with it.
 *
 * The runtime's own engine cannot be trusted with one: on heavy backtracking Node hangs, and Bun gives up and answers
 * "no match". Linear-time libraries lack lookahead, backreferences and a Unicode `\b`. So the backtracking is done
 * here, remembering dead ends, and the runtime is asked only about single characters and where a match could start.
 */
export function compilePattern(source: string, { dialect = "python", flags = "" }: PatternOptions = {}): Pattern {
  const key = `${dialect}/${flags}/${source}`;
  let pattern = compiled.get(key);
  if (!pattern) {
    // It would load, never match, and so pass every text.
    if (source.includes("\b"))
      throw new Error("\\b inside double quotes is a backspace; use single quotes, or double the backslash");
    const program = compile(parse(source, dialect === "python", flags));
    pattern = {
      test: (text) => search(program, text, 1).length > 0,
      matches: (text) => search(program, text, Infinity),
    };
    if (compiled.size >= 2000) compiled.clear();
    compiled.set(key, pattern);
  }
  return pattern;
}

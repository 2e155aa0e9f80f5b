import { SpecError } from "../../lib/problems.ts";

// Lines that users write for a POSIX shell.

const BUILT_IN = /^(echo|printf|test|true|false|exit|exec|read|set|unset|trap|wait|umask|pwd|time|:)$/;

/** A line as a program and its arguments. Only one that needs a shell gets one. */
export function commandOf(line: string): string[] {
  const words = line.trim().split(/ +/);
  const plain = words.every((word) => /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word));
  return plain && !words[0]!.includes("=") && !BUILT_IN.test(words[0]!) ? words : ["sh", "-c", line];
}

/** The programs that a line will surely look for on PATH. It stops at whatever could change or avoid that. */
export function programsIn(line: string): string[] {
  const bare = line.replace(/\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*"/g, "''").replace(/(^|\s)#.*/g, "");
  const [sure] = bare.split(
    /\|\||<<|[(`]|\bPATH=|(?:^|[\n;&|])\s*(?:if|for|while|until|case|source|\.|eval|export|alias|command|function|exit)\s/,
  );
  return sure!
    .split(/&&|[;|\n]/)
    .map((part) => /^\s*(?:\w+=\S*\s+)*([\w.+-]+)(?:\s|$)/.exec(part)?.[1] ?? "cd")
    .filter(
      (name) => name !== "cd" && !BUILT_IN.test(name) && !bare.includes(`${name}(`) && !bare.includes(`${name} (`),
    );
}

const TOKEN = /\\[^]|<<-?\s*(['"]?)(\w+)\1|\$\(|\$\{\w+\}|\{([A-Z][A-Z_\d]*)\}|(?<=^|\s)#|['"()\n]/g;
const OPTIONS = String.raw`(\s+([-+]\w*[oO]\s+\w+|[-+][-\w]*))*`;
/** A shell with its options; not a script such as `agent.sh`. */
const SHELL = String.raw`(?<![\w.-])(ba|z|da|k|a)?sh(\.exe)?${OPTIONS}`;
const RUNS_LINE = String.raw`${SHELL}\s+-\w*c\w*${OPTIONS}\s+`;
const INNER_SHELL = new RegExp(`${RUNS_LINE}$`);
/** Before a placeholder: it is glued to an inner shell's line, or is a shell's here-string. */
const GLUED = new RegExp(String.raw`${RUNS_LINE}('[^']*'|"[^"]*")+$|${SHELL}\s*<<<[^\n]*$`);
/** After a placeholder: its pipeline ends in a shell that runs what it reads. */
const PIPED = new RegExp(String.raw`^[^;&\n]*\|\s*\S*?${SHELL}[ \t]*($|[>;&|)\n])`);
/** Before a here-document: a shell runs it. */
const FED = new RegExp(String.raw`${SHELL}(\s*\d?>+\s*\S+)*\s*$`);
const EVAL = /(^|[;&|\n])\s*eval\s[^;&|\n]*$/;
const INNER_CODE =
  /(\b(python[\d.]*|node|bun|deno|ruby|perl|php|pwsh)\b[^|;&'"]*\s(-[cepr]|--eval|-Command)|\b(awk|ssh)\b[^|;&'"]*)\s+$/;

/** An open quote, comment or bracket, with the text before it. */
interface Opening {
  mark: string;
  before: string;
}

const isQuote = ({ mark }: Opening): boolean => mark === "'" || mark === '"';

/** The text up to a place, with continued lines joined. */
const upTo = (line: string, index: number): string => line.slice(0, index).replaceAll("\\\n", " ");

/** Whether some program would run a value that stands here. An inner shell's own quotes can be made safe. */
function standsInCode(line: string, index: number, open: Opening[]): boolean {
  const holdsCode = (quote: Opening): boolean =>
    INNER_CODE.test(quote.before) || (quote !== open.at(-1) && INNER_SHELL.test(quote.before));
  const before = upTo(line, index);
  return (
    open.filter(isQuote).some(holdsCode) || EVAL.test(before) || GLUED.test(before) || PIPED.test(line.slice(index))
  );
}

/** The body of the here-document that opens at a place. */
function hereDocument(line: string, index: number, word: string, literal: boolean) {
  const from = line.indexOf("\n", index);
  if (from < 0) return undefined;
  const length = line.slice(from).search(new RegExp(`\n\t*${word}(\n|$)`));
  return { from, to: length < 0 ? line.length : from + length, literal, code: FED.test(upTo(line, index)) };
}

/**
 * A line in which each `{NAME}` reads the variable `prefix + NAME`. The shell never parses a variable's value, so text
 * stays text whatever quotes stand around its placeholder. Where it would be read as code all the same, it throws,
 * unless the name is one of the `trusted`. The variable `prefix` itself must be set, and empty.
 */
export function withVariables(line: string, prefix: string, trusted: (name: string) => boolean): string {
  const open: Opening[] = [];
  let document: ReturnType<typeof hereDocument>;

  function variable(name: string, index: number, inDocument: boolean): string {
    const code = standsInCode(line, index, open) || (inDocument && document!.code);
    if ((inDocument && document!.literal) || (code && !trusted(name)))
      throw new SpecError(`{${name}} stands inside code or a quoted here-document; pass it as an argument of its own`);
    // This form is one word both inside double quotes and outside them.
    const read = `\${${prefix}${name}+"$${prefix}${name}"}`;
    const top = open.at(-1);
    const inSingleQuotes = top?.mark === "'" && !inDocument;
    const forInnerShell = top && isQuote(top) && INNER_SHELL.test(top.before) && !trusted(name);
    if (!forInnerShell) return inSingleQuotes ? `'${read}'` : read;
    // An inner shell that gets no variables, as in a container, must stop and not go on without.
    const guarded = `${read}\${${prefix}?the placeholders do not reach this shell}`;
    return inSingleQuotes ? guarded : guarded.replace(/[$"]/g, "\\$&");
  }

  let result = "";
  let done = 0;
  const tokens = new RegExp(TOKEN);
  for (let match; (match = tokens.exec(line));) {
    const { 0: token, 1: quoted, 2: word, 3: name, index } = match;
    const within = open.at(-1)?.mark;
    const inDocument = !!document && index > document.from && index < document.to;
    if (name) {
      result += line.slice(done, index) + variable(name, index, inDocument);
      done = index + token.length;
    } else if (inDocument) continue;
    else if (within === "'" || within === "#") {
      // Nothing is special in here but its own end.
      if (token === (within === "#" ? "\n" : "'")) open.pop();
      else tokens.lastIndex = index + 1;
    } else if (token === (within === '"' ? '"' : ")")) open.pop();
    else if (token === "$(" || (within !== '"' && /^['"(#]$/.test(token)))
      open.push({ mark: token, before: upTo(line, index) });
    else if (word && within !== '"') document = hereDocument(line, index, word, !!quoted) ?? document;
  }
  return result + line.slice(done);
}

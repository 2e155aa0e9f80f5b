// Puts variables in place of a shell line's placeholders, and says which of them are not sure to stay data.
import { basename } from "node:path";
import { SpecError } from "../../lib/problems.ts";
import { dataReader, isPlainArgument, passesTextOn, shellLineAt } from "../../lib/process/arguments.ts";
import { type Command, commandsIn, type Placeholder, placeholdersOf, type Word } from "./shell-syntax.ts";

/** `{NAME}` reads the variable `PREFIX + NAME`. The variable `PREFIX` itself must be set, and empty. */
export const PREFIX = "EVAL_CASE_";

export interface Script {
  /** The line for `sh -c`. A shell never parses a variable's value, whatever quotes stood around the placeholder. */
  text: string;
  /** The placeholders that stand somewhere other than as a plain argument, where a program might run their values. */
  unproven: Set<string>;
}

const textsOf = (words: Word[]): string[] => words.map(({ text }) => text);

/** The names of the files that a command may write: those it is redirected to, and whatever a tool such as `tee` is given. */
function filesWrittenBy({ words, files }: Command): string[] {
  const given = passesTextOn(textsOf(words)) ? words.slice(1) : [];
  return textsOf([...files, ...given]).flatMap((text) => text.split(/[\s>;&|]+/).map((name) => basename(name)));
}

/** Whether what a command prints or writes could be run by a later one, as in `echo TEXT | sh` or `echo TEXT > a.py; python a.py`. */
function mayBeRunLater(command: Command, later: Command[]): boolean {
  const passedOn = passesTextOn(textsOf(command.words));
  const written = new Set(filesWrittenBy(command));
  const isWritten = (word: string): boolean => word !== "{OUTPUT_FILE}" && written.has(basename(word));
  for (const next of later) {
    const words = textsOf(next.words);
    const reached = passedOn || next.piped || [...words, ...textsOf(next.files)].some(isWritten);
    const reader = dataReader(words);
    if (words.length && reached && (!reader || (!passesTextOn(words) && reader.some(isWritten)))) return true;
    for (const name of filesWrittenBy(next)) written.add(name);
  }
  return false;
}

/** The placeholders of a command that it is not known to take as data. */
function unprovenIn(command: Command, later: Command[]): Placeholder[] {
  if (mayBeRunLater(command, later)) return placeholdersOf(command);
  const words = textsOf(command.words);
  const doubtful = [
    ...command.words.filter((_, at) => !isPlainArgument(words, at)),
    ...command.assignments,
    ...command.files,
    ...(dataReader(words) ? [] : command.inputs),
  ];
  return [
    ...doubtful.flatMap((word) => word.placeholders),
    ...placeholdersOf(command).filter(({ obscure }) => obscure),
  ];
}

function variableFor({ name, quoting }: Placeholder, inner: boolean): string {
  if (quoting === "literal")
    throw new SpecError(`{${name}} stands inside a quoted here-document; pass it as an argument of its own`);
  // This form is one word both inside double quotes and outside them.
  const read = `\${${PREFIX}${name}+"$${PREFIX}${name}"}`;
  // An inner shell that is given no variables must stop, and not go on without them.
  const guarded = inner ? `${read}\${${PREFIX}?the placeholders do not reach this shell}` : read;
  return quoting === "single" ? `'${guarded}'` : guarded;
}

/** A line as a script. The line of a `sh -c '...'` in it is read in the same way, with `inner` set. */
export function scriptOf(line: string, inner = false): Script {
  const commands = commandsIn(line);
  const unproven = new Set<string>();
  /** The new text, and where the old text ends, by where it starts. */
  const edits = new Map<number, [text: string, end: number]>();
  // A function or an alias can give any name another meaning.
  const redefines = commands.some(
    ({ bracketed, words }) => bracketed || /^(alias|function)$/.test(words[0]?.text ?? ""),
  );

  for (const [position, command] of commands.entries()) {
    const placeholders = placeholdersOf(command);
    const later = commands.slice(position + 1);
    let doubtful = redefines ? placeholders : unprovenIn(command, later);
    for (const each of placeholders.filter(({ name, index }) => name !== "$" && !edits.has(index)))
      edits.set(each.index, [variableFor(each, inner), each.index + each.name.length + 2]);

    const shellLine = command.words[shellLineAt(textsOf(command.words)) ?? -1];
    if (shellLine) {
      const script = scriptOf(shellLine.text, true);
      // Its arguments are as safe as what the line does with `$1`.
      if (shellLine.expands || script.unproven.has("$")) doubtful = placeholders;
      if (!shellLine.expands && shellLine.placeholders.length) {
        edits.set(shellLine.start, [`'${script.text.replaceAll("'", "'\\''")}'`, shellLine.end]);
        if (!redefines && !mayBeRunLater(command, later))
          doubtful = doubtful.filter(
            (each) => !shellLine.placeholders.includes(each) || script.unproven.has(each.name),
          );
      }
    }
    for (const { name } of doubtful) unproven.add(name);
  }

  let text = "";
  let done = 0;
  for (const [start, [replacement, end]] of [...edits].sort(([a], [b]) => a - b)) {
    if (start < done) continue;
    text += line.slice(done, start) + replacement;
    done = end;
  }
  return { text: text + line.slice(done), unproven };
}

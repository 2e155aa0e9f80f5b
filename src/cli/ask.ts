import { printable } from "../base/text.ts";
import { Cancelled, EXIT } from "./command.ts";
import { isTerminal, log, write } from "./output.ts";

export interface TextOptions {
  /** What Enter gives. `""` makes the answer optional; with no default, a blank answer is asked again. */
  default?: string;
  /** Says what is wrong with an answer, which is then asked again. */
  check?(answer: string): string | undefined | Promise<string | undefined>;
}

export type Option<Value extends string = string> = Value | { value: Value; label?: string };

export interface Ask {
  /** One line, or all that one paste holds; trimmed. */
  text(question: string, options?: TextOptions): Promise<string>;
  /** A numbered menu, answered by number or by name. With `custom`, any other text is an answer too. */
  choice<Value extends string>(
    question: string,
    options: readonly Option<Value>[],
    byDefault?: Value | "",
    custom?: boolean,
  ): Promise<Value>;
  confirm(question: string, byDefault?: boolean): Promise<boolean>;
  /** Lines exactly as typed, up to one that holds only a dot. */
  lines(question: string): Promise<string>;
}

/** Runs a dialogue on stderr. Ctrl-C, or the end of input, makes the question in hand throw `Cancelled`. */
export async function withQuestions<T>(dialogue: (ask: Ask) => Promise<T>): Promise<T> {
  const { createInterface } = await import("node:readline");
  const editing = isTerminal(0) && isTerminal(2);
  const reader = createInterface({
    input: process.stdin,
    output: editing ? process.stderr : undefined,
    terminal: editing,
    crlfDelay: Infinity,
  });
  // One iterator for all questions: it keeps lines that are pasted or piped ahead of the question they answer.
  const typed = reader[Symbol.asyncIterator]();
  // The terminal marks a paste, so that the second line of a pasted ticket does not answer the next question.
  const marksPastes = editing && process.env.TERM !== "dumb";
  const continued: boolean[] = [];
  let pasting = false;
  const watchPaste = (_: unknown, key?: { name?: string }): void => {
    if (key?.name?.startsWith("paste-")) pasting = key.name === "paste-start";
  };
  reader.on("line", () => continued.push(pasting));
  process.stdin.on("keypress", watchPaste);
  if (marksPastes) write(2, "\x1b[?2004h");
  let closed = false;
  let interrupted = false;
  const interrupt = (): void => {
    interrupted = true;
    reader.close();
  };
  reader.on("SIGINT", interrupt).on("close", () => (closed = true));
  process.on("SIGINT", interrupt);

  async function read(prompt: string): Promise<string> {
    if (editing && !closed) {
      reader.setPrompt(printable(prompt));
      reader.prompt();
    } else write(2, printable(prompt));
    const lines: string[] = [];
    for (let next; !(next = await typed.next()).done && !interrupted;) {
      lines.push(next.value);
      if (!continued.shift()) return lines.join("\n");
      reader.setPrompt("");
    }
    write(2, "\n");
    throw new Cancelled(interrupted ? EXIT.interrupted : EXIT.usage);
  }

  try {
    return await dialogue(questions(read));
  } finally {
    process.off("SIGINT", interrupt);
    process.stdin.off("keypress", watchPaste);
    if (marksPastes) write(2, "\x1b[?2004l");
    reader.close();
  }
}

function questions(read: (prompt: string) => Promise<string>): Ask {
  async function text(question: string, { default: byDefault, check }: TextOptions = {}): Promise<string> {
    const prompt = `${question}${byDefault ? ` [${byDefault}]` : ""}`;
    for (;;) {
      const answer = (await read(`${prompt}${prompt.endsWith("?") ? "" : ":"} `)).trim() || byDefault;
      const problem = answer === undefined ? "an answer is needed" : answer && (await check?.(answer));
      if (!problem) return answer!;
      log.log(problem.replace(/^/gm, "  "));
    }
  }

  return {
    text,
    async choice(question, given, byDefault, custom) {
      const options = given.map((one) => (typeof one === "string" ? { value: one, label: "" } : one));
      const width = Math.max(...options.map(({ value }) => value.length));
      const rows = options.map(({ value, label }, at) => {
        const row = `  ${at + 1}  ${label ? `${value.padEnd(width)}  ${label}` : value}`;
        return row.replaceAll("\n", "\n     ");
      });
      log.log([question, ...rows].join("\n"));
      // A name outranks a position, so that the label "3" is chosen by typing 3.
      const find = (answer: string): (typeof options)[number] | undefined =>
        options.find(({ value }) => value === answer) ??
        (/^\d+$/.test(answer) ? options[+answer - 1] : options.find(({ value }) => same(value, answer)));
      const range = `1-${options.length}`;
      const first = options.findIndex(({ value }) => value === byDefault) + 1;
      const shown = first ? (find(String(first)) === options[first - 1] ? String(first) : byDefault) : undefined;
      const answer = await text(`Choose ${range}${custom ? ", or type your own" : ""}`, {
        default: shown ?? byDefault,
        check: (one) =>
          find(one) || (custom && !/^\d+$/.test(one)) ? undefined : `type a number, ${range}, or an option's name`,
      });
      return (find(answer)?.value ?? answer) as never;
    },
    async confirm(question, byDefault = false) {
      for (;;) {
        const answer = (await read(`${question} [${byDefault ? "Y/n" : "y/N"}]: `)).trim();
        if (/^(y|yes|n|no|)$/i.test(answer)) return answer ? /^y/i.test(answer) : byDefault;
        log.log("  type y or n");
      }
    },
    async lines(question) {
      log.log(`${question} (end with a line that holds only a dot)`);
      const lines: string[] = [];
      do lines.push(...(await read("")).split("\n"));
      while (lines.at(-1)!.trim() !== ".");
      return lines.slice(0, -1).join("\n");
    },
  };
}

const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

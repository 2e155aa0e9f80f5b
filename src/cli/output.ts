import { fstatSync, writeSync } from "node:fs";
import { createConsola } from "consola/core";
import { decodeText, readUpTo } from "../lib/files.ts";
import { toJson } from "../lib/json.ts";
import { codeOf, SpecError } from "../lib/problems.ts";
import { printable } from "../lib/text.ts";
import { columns } from "../report/style.ts";

// Descriptors are written directly: touching process.stdout costs 10 ms of start-up, and exit can cut its pipe short.
export function write(descriptor: 1 | 2, text: string): void {
  const bytes = Buffer.from(text);
  for (let done = 0; done < bytes.length;) {
    try {
      done += writeSync(descriptor, bytes, done);
    } catch (error) {
      // The reader has left, as `head` does. The command still ends with its own exit code.
      if (codeOf(error) === "EPIPE" || codeOf(error) === "EOF") return;
      if (codeOf(error) !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

/** A result, on stdout. The caller has made users' text in it `printable`. */
export function print(text: string): void {
  write(1, `${text}\n`);
}

export function printLines(lines: string[]): void {
  if (lines.length) print(lines.map(printable).join("\n"));
}

export const printTable = (rows: string[][]): void => printLines(columns(rows));

export function printJson(value: unknown): void {
  // JSON leaves these controls raw, and some terminals act on them.
  print(toJson(value, 2).replace(/[\x7f-\x9f]/g, (c) => `\\u00${c.charCodeAt(0).toString(16)}`));
}

/** Everything that is not a result, on stderr. consola's own reporters would rewrite, fold or silence the text. */
export const log = createConsola({
  level: 3,
  throttle: 0,
  reporters: [
    {
      log({ type, args }) {
        const lines = args.join(" ").split("\n").map(printable).join("\n");
        write(2, `${type === "error" ? "validia: " : type === "warn" ? "warning: " : ""}${lines}\n`);
      },
    },
  ],
});

export async function readStdin(limit: number): Promise<string> {
  const bytes = await readUpTo(process.stdin, limit);
  if (!bytes) throw new SpecError(`standard input: larger than the limit of ${limit / 2 ** 20} MB`);
  return decodeText(bytes, "standard input");
}

export function isTerminal(descriptor: 0 | 1 | 2): boolean {
  // The cheap test first, as loading node:tty costs more than the rest of a short command.
  return fstatSync(descriptor).isCharacterDevice() && process.getBuiltinModule("node:tty").isatty(descriptor);
}

/** Whether to colour what goes to a descriptor, after no-color.org and force-color.org. */
export function wantsColour(descriptor: 1 | 2): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? FORCE_COLOR !== "0" : TERM !== "dumb" && isTerminal(descriptor);
}

/** The terminal's width, or Infinity for a pipe or a file. */
export function widthOf(descriptor: 1 | 2): number {
  return (isTerminal(descriptor) && (descriptor === 1 ? process.stdout : process.stderr).columns) || Infinity;
}

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { BINARY, cleanEnv } from "./cli.ts";

export const CTRL_C = "\x03";
export const CTRL_D = "\x04";

/**
 * Runs the built binary on a real pseudo-terminal. Each step is `[text, answer]`: when the text shows, the answer is
 * typed, with Enter after it unless it is a control key.
 */
export async function converse(args, steps, { cwd, env } = {}) {
  const decoder = new TextDecoder();
  const ended = Promise.withResolvers();
  let [raw, seen, next] = ["", 0, 0];
  const screen = () => stripVTControlCharacters(raw).replaceAll("\r", "");
  const child = Bun.spawn([BINARY, ...args], {
    cwd,
    env: cleanEnv({ TERM: "xterm", ...env }),
    timeout: 20_000,
    killSignal: "SIGKILL",
    terminal: {
      cols: 200,
      exit: ended.resolve,
      data(terminal, bytes) {
        raw += decoder.decode(bytes, { stream: true });
        const [text, answer] = steps[next] ?? [];
        if (text === undefined || !screen().includes(text, seen)) return;
        [seen, next] = [screen().indexOf(text, seen) + text.length, next + 1];
        terminal.write(answer === CTRL_C || answer === CTRL_D ? answer : `${answer}\r`);
      },
    },
  });
  const [code] = await Promise.all([child.exited, ended.promise]);
  child.terminal.close();
  if (next < steps.length || child.signalCode) {
    throw new Error(`stuck before ${JSON.stringify(steps[next]?.[0] ?? "the end")}:\n${screen()}`);
  }
  return { code, screen: screen() };
}

/** Every folder and file under a folder, with the files' text. */
export function snapshot(dir) {
  const entries = readdirSync(dir, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [path.slice(dir.length + 1), entry.isFile() ? readFileSync(path, "utf8") : null];
  });
  return Object.fromEntries(entries);
}

import { beforeAll, expect, test } from "bun:test";
import { stripVTControlCharacters } from "node:util";
import { parseCommandLine } from "../../src/cli/args.ts";
import { BINARY, cleanEnv, project, validia } from "../support/cli.ts";
import { leafCommands } from "../support/commands.ts";

const cwd = project();
const RUN = ["run", "evals/demo/suite.toml"];
beforeAll(() => validia(["init", "--demo"], { cwd }));

async function onTerminal(args, cols, env) {
  const chunks = [];
  const ended = Promise.withResolvers();
  const child = Bun.spawn([BINARY, ...args], {
    cwd,
    env: cleanEnv({ TERM: "xterm", ...env }),
    terminal: { cols, exit: ended.resolve, data: (_, bytes) => chunks.push(Buffer.from(bytes)) },
  });
  await Promise.all([child.exited, ended.promise]);
  child.terminal.close();
  return Buffer.concat(chunks).toString().replaceAll("\r\n", "\n");
}

test.each(await leafCommands())(
  "%s has examples, and its own parser takes them",
  (name, { meta: { examples }, args }) => {
    expect(examples).not.toBeEmpty();
    for (const example of examples) {
      const [, rest] = example.split(`validia ${name}`);
      const words = rest.match(/"[^"]*"|'[^']*'|[|<>)]|[^\s)]+/g) ?? [];
      const end = words.findIndex((word) => "|<>)".includes(word));
      expect(() => parseCommandLine(end < 0 ? words : words.slice(0, end), args)).not.toThrow();
    }
  },
);

test.each([40, 80])("help fits %d columns and loses no word", async (cols) => {
  for (const args of [["--help"], ["run", "--help"], ["lint", "--help"]]) {
    const narrow = stripVTControlCharacters(await onTerminal(args, cols));
    const lines = narrow.split("EXAMPLES")[0].split("\n");
    expect(lines.filter((line) => line.length > cols)).toEqual([]);
    expect(narrow.replace(/\s/g, "")).toBe((await validia(args)).stdout.replace(/\s/g, ""));
  }
});

test.each([[["--help"]], [RUN]])("%j is coloured on a terminal, unless told not to be", async (args) => {
  const COLOUR = /\x1b\[[\d;]*m/;
  expect(await onTerminal(args, 100)).toMatch(COLOUR);
  expect(await onTerminal(args, 100, { NO_COLOR: "1" })).not.toMatch(COLOUR);
  expect(await onTerminal(args, 100, { TERM: "dumb" })).not.toContain("\x1b");
});

test.each([
  [["--help"], 0],
  [["template"], 0],
  [[...RUN, "--fail-under", "100"], 1],
])("%j keeps its exit code, quietly, when the reader has left", async (args, code) => {
  // The reader closes its end before it lets the command start.
  const script = `mkfifo go; { read _ < go; "$@"; echo "exit $?" >&2; } | { exec <&-; echo > go; }; rm go`;
  const child = Bun.spawn(["sh", "-c", script, "sh", BINARY, ...args], { cwd, env: cleanEnv(), stderr: "pipe" });
  expect(await child.stderr.text()).toBe(`exit ${code}\n`);
});

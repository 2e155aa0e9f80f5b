import { expect, test } from "bun:test";
import { dirname } from "node:path";
import { root } from "../../src/cli/root.ts";
import { BINARY, cleanEnv, validia } from "../support/cli.ts";

async function offered(line) {
  const words = line.split(" ");
  const { stdout } = await validia(["__complete", ...words.slice(0, -1), `:${words.at(-1)}`]);
  return stdout.match(/^[^\t]+(?=\t.*$)/gm) ?? [];
}

test("every command and each of its flags is offered", async () => {
  expect(await offered("")).toEqual(Object.keys(root.subCommands));
  for (const [name, load] of Object.entries(root.subCommands)) {
    const flags = Object.entries((await load()).args ?? {}).filter(([, arg]) => arg.type !== "positional");
    expect(await offered(`${name} -`)).toEqual([...flags.map(([flag]) => `--${flag}`), "--help"]);
  }
});

test.each([
  ["rules ex", ["explain", "extend"]],
  ["-p ci run --dry", ["--dry-run"]],
  ["help li", ["lint"]],
  ["lint --format s", ["sarif"]],
  ["lint --format=s", ["--format=sarif"]],
  ["completions z", ["zsh"]],
  ["run ev", []],
  ["run -m ", []],
  ["constructor x", []],
])("%j completes to %j", async (line, words) => {
  expect(await offered(line)).toEqual(words);
});

test.skipIf(!Bun.which("bash")).each([
  ["validia rules ex", "explain extend"],
  ["validia lint --fail-on =", "error warning"],
  ["validia lint --fail-on = w", "warning"],
])("bash completes %j", async (line, reply) => {
  const script = `eval "$(validia completions bash)"; COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1))
    _validia; echo "\${COMPREPLY[@]}"`;
  const env = cleanEnv({ PATH: `${dirname(BINARY)}:${process.env.PATH}` });
  expect(await Bun.$`bash -c ${script}`.env(env).text()).toBe(`${reply}\n`);
});

test("an unknown shell exits 2", async () => {
  expect(await validia(["completions", "bsh"])).toMatchObject({ code: 2, stderr: expect.stringContaining("'bash'") });
});

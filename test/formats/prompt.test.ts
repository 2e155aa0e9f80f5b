import { expect, test } from "bun:test";
import { loadSuite } from "../../src/index.ts";
import { project, validia } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { projectOn } from "../support/suites.ts";

const CASE = '[[cases]]\nid = "a"\ninput = "Down"\nchecks = [{ contains = "x" }]\n';
const load = (name, text, rest = CASE) =>
  loadSuite(project({ [name]: text, "suite.toml": `prompt = "${name}"\n${rest}` }));
const [SYSTEM, USER] = [
  { role: "system", content: "Sort." },
  { role: "user", content: "Hi" },
];

test.each([
  ["p.md", ""],
  ["p.md", "\ufeff \r\n\u200b\u00a0"],
  ["p.json", "[]"],
  ["p.json", '{ "messages": [] }'],
  ["p.json", '[{ "role": "system", "content": " " }]'],
])("%s that holds %j is an empty prompt", (name, text) =>
  expect(load(name, text)).rejects.toThrow(`${name}: the prompt is empty`),
);

test("an empty --prompt exits 2, for any format", async () => {
  const cwd = project({
    "empty.md": "\n",
    "suite.toml": CASE,
    "a.eval.yaml": "tests: [{ id: a, input: Hi, assert: [{ type: contains, value: Hi }] }]",
  });
  for (const suite of ["suite.toml", "a.eval.yaml"]) {
    const { code, stderr } = await validia(["run", suite, "--prompt", "empty.md", "-m", "ollama:x", "--dry-run"], {
      cwd,
    });
    expect([code, stderr]).toEqual([2, expect.stringContaining("empty.md: the prompt is empty")]);
  }
});

test.each([
  ["p.json", JSON.stringify([SYSTEM, USER])],
  ["p.json", JSON.stringify({ messages: [{ ...SYSTEM, role: "developer" }, USER] })],
  ["p.json", JSON.stringify({ system: [{ type: "text", text: "Sort." }], messages: [USER] })],
  ["p.json", JSON.stringify({ instructions: "Sort.", prompt: "Hi" })],
  ["p.json", JSON.stringify([SYSTEM, { role: "user", content: [{ type: "text", text: "Hi" }] }])],
  ["p.jsonl", `${JSON.stringify(SYSTEM)}\n${JSON.stringify(USER)}\n`],
  ["p.yaml", "- role: system\n  content: Sort.\n- role: user\n  content: Hi\n"],
])("%s that holds %s is a list of messages", async (name, text) => {
  expect(await load(name, text)).toMatchObject({ prompt: text, prompt_messages: [SYSTEM, USER] });
});

test.each([
  ["p.json", '{ "role": "a librarian", "task": "Sort." }'],
  ["p.json", "Answer like {this}."],
  ["p.yaml", "Sort: tickets: quickly"],
  ["p.md", JSON.stringify([SYSTEM])],
])("%s that holds %s stays text", async (name, text) => {
  const { prompt, prompt_messages } = await load(name, text);
  expect([prompt, prompt_messages]).toEqual([text, undefined]);
});

test.each([
  [JSON.stringify({ temperature: 0, messages: [USER] }), "temperature: unknown key"],
  [JSON.stringify([{ role: "usr", content: "Hi" }]), "did you mean 'user'?"],
  [JSON.stringify([{ role: "user", content: [{ type: "image_url" }] }]), "content[0].type"],
  [JSON.stringify({ contents: [{ role: "user", parts: [] }] }), "contents: unknown key"],
  ['[{ "role": "user", "content": "Hi" },]', "a trailing comma"],
  [JSON.stringify([{ role: "system", content: "Sort {{input}}" }]), "has no user turn"],
])("%s is refused", (text, problem) => expect(load("p.json", text)).rejects.toThrow(problem));

test.each([
  [
    [SYSTEM, USER, { role: "assistant", content: "normal" }],
    ["Hi", "normal", "Down"],
  ],
  [[SYSTEM, { role: "user", content: 'Sort "{{input}}"' }], ['Sort "Down"']],
])("%j reaches the model as turns", async (messages, turns) => {
  using fake = startFake();
  const files = { "p.json": JSON.stringify(messages) };
  const { run } = projectOn(fake, `prompt = "prompt.md"\n${CASE}`, { provider: "openai", files });
  expect((await run("--prompt", "p.json")).code).toBe(0);
  expect(fake.calls[0].system).toBe("Sort.");
  expect(fake.calls[0].messages.map(({ content }) => content)).toEqual(turns);
});

test("turns need no input, and a prompt with variables is then the first turn unless the input is an empty list", async () => {
  const turns = '[[cases]]\nid = "a"\nturns = [{ input = "Hi", checks = [{ contains = "x" }] }]\n';
  expect((await load("p.md", "Sort.", turns)).cases[0].input).toEqual([]);
  const filled = await load("p.md", "Speak {{language}}.", `${turns}vars = { language = "Thai" }`);
  expect([filled.prompt_is_input, filled.cases[0].vars]).toEqual([true, { language: "Thai" }]);
  const system = await load("p.md", "Speak {{language}}.", `${turns}input = []\nvars = { language = "Thai" }`);
  expect([system.prompt_is_input, system.cases[0].input]).toEqual([undefined, []]);
  await expect(load("p.md", "Sort {{input}}", turns)).rejects.toThrow("has no value for the prompt's {{input}}");
});

test("a case can be added, and a reply tried, before the prompt is written", async () => {
  const cwd = project({ "p.md": "", "suite.toml": `prompt = "p.md"\n${CASE}` });
  const added = await validia(["add", "suite.toml", "--input", "Up", "--check", '{ "contains": "y" }'], { cwd });
  const tried = await validia(["check", "suite.toml", "a", "--reply", "x"], { cwd });
  expect([added.code, tried.code]).toEqual([0, 0]);
});

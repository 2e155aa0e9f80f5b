import { expect, test } from "bun:test";
import { join } from "node:path";
import {
  closingOptions,
  promptQuestions,
  renderPrompt,
  reviewAnswer,
  reviewAnswers,
} from "../../src/author/prompt/build.ts";
import { defaultTemplate, loadTemplate, projectTemplate } from "../../src/author/prompt/template.ts";
import { project, validia } from "../support/cli.ts";

const template = defaultTemplate();
const label = { type: "label", labels: ["urgent", "normal", "spam"] };
const hints = (id, answer) => reviewAnswer(template, id, answer).map((hint) => hint.id);
const output = `[output]\nlabel = ["l"]\njson = ["j"]\ntext = ["t"]\ntool = ["c"]\n`;

function problems(step) {
  try {
    step();
  } catch (error) {
    return error.problems.map((problem) => problem.replace(/^\S*\//, ""));
  }
}

test("there is a question for each section that fits the answer type, and last the closing", () => {
  const kinds = (grade) => promptQuestions(template, grade).map(({ id, kind }) => `${id}:${kind}`);
  expect(kinds(label)).toEqual(["role:text", "task:text", "context:text", "rules:many", "closing:choice"]);
  expect(kinds({ type: "text" })).toContain("tone:choice");
  expect(promptQuestions(template, label).at(-1)).toEqual({
    id: "closing",
    text: "How should it answer?",
    kind: "choice",
    required: true,
    example: "",
    options: [{ value: "Answer with urgent, normal or spam. Write the label alone, with no other words.", label: "" }],
    custom: true,
  });
});

test("closings are filled in from the suite", () => {
  expect(closingOptions(template, { type: "json", required: ["a", "b"] })).toEqual([
    expect.stringContaining("that has a, b."),
    expect.stringContaining("code block"),
  ]);
  expect(closingOptions(template, { type: "json" })[0]).not.toContain("{");
  const tools = [{ name: "find", description: "Finds\nan order" }, { name: "ping" }];
  expect(closingOptions(template, { type: "tool" }, tools)[0]).toContain("\n- find: Finds an order\n- ping\n");
});

test("answers are trimmed, empty sections dropped, and braces in an answer left alone", () => {
  const answers = {
    role: " a clerk. ",
    task: "Sort {labels} $& {answer}",
    context: " ",
    rules: ["one", "", " two"],
    closing: "Be short.",
  };
  expect(renderPrompt(template, label, answers)).toBe(
    "You are a clerk.\n\nSort {labels} $& {answer}\n\nRules:\n- one\n- two\n\nBe short.\n",
  );
});

test("unknown ids, wrong shapes and missing answers are all reported", () => {
  expect(problems(() => renderPrompt(template, label, { role: " ", rules: "one", contxt: "x", closing: "c" }))).toEqual(
    [
      "role: an answer is needed",
      "task: missing; add it",
      "rules: expected a list, got 'one'",
      "contxt: unknown key; did you mean 'context'?",
    ],
  );
  expect(problems(() => promptQuestions(template, { type: "lable" }))).toEqual([
    "grade.type: 'lable' is not allowed; did you mean 'label'?",
  ]);
  expect(problems(() => reviewAnswer(template, "ruls", "x"))).toEqual([
    "no question is called 'ruls'; did you mean 'rules'?",
  ]);
});

test("hints fire on weak answers only, and only in their sections", () => {
  expect(hints("rules", "NEVER guess")).toEqual(["caps", "reason", "forbid-only"]);
  expect(hints("rules", "Don’t guess, because people act on it")).toEqual(["forbid-only"]);
  expect(hints("rules", "Note the order id, so that we can find it")).toEqual([]);
  expect(hints("task", "Be helpful")).toEqual(["vague"]);
  expect(hints("role", "a helpful clerk who never guesses")).toEqual([]);
  expect(hints("rules", "")).toEqual([]);
  for (const { id, example } of template.sections) expect(hints(id, example)).toEqual([]);
  const all = reviewAnswers(template, { role: "a clerk", rules: ["Be brief", "Be kind"] });
  expect(all).toEqual({ rules: [expect.objectContaining({ id: "reason", sections: ["rules"] })] });
});

test("the printed template loads as the built-in one, and a project's replaces it whole", async () => {
  const own = project({ "prompt.toml": `[[sections]]\nid = "goal"\nask = "Goal?"\n${output}` });
  const { stdout } = await validia(["template"], { cwd: own });
  expect(loadTemplate(join(project({ "prompt.toml": stdout }), "prompt.toml"))).toEqual(template);
  expect(renderPrompt(projectTemplate(own), label, { goal: "g", closing: "l" })).toBe("g\n\nl\n");
  expect(projectTemplate(project())).toEqual(template);
});

test("a broken template's problems come with their lines", () => {
  const load = (text) => problems(() => projectTemplate(project({ "prompt.toml": text })));
  const section = `[[sections]]\nid = "a"\nask = "A?"\n`;
  expect(
    load(`${section}template = "x"\nrequierd = true\n[[hints]]\nid = "h"\nmessage = "m"\npattern = "("\n`),
  ).toEqual([
    "prompt.toml: output: missing; add it",
    "prompt.toml:4: sections[0].template: lacks {answer}, so the answer would be lost; add it",
    "prompt.toml:5: sections[0].requierd: unknown key; did you mean 'required'?",
    expect.stringMatching(/^prompt\.toml:9: hints\[0\]\.pattern: not a valid regular expression/),
  ]);
  expect(
    load(
      `${section}${section}many = true\nchoices = ["x"]\n[[hints]]\nid = "h"\nmessage = "m"\nsections = ["b"]\n${output}`,
    ),
  ).toEqual([
    "prompt.toml:5: sections[1].id: 'a' is taken; rename one",
    "prompt.toml:8: sections[1].choices: cannot go with many; remove one",
    "prompt.toml:9: hints[0]: needs exactly one of pattern and missing",
    "prompt.toml:12: hints[0].sections: no section is called 'b'; did you mean 'a'?",
  ]);
});

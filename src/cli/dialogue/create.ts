import { draftSuite, newSuiteFolder, suitesFolder } from "../../author/create.ts";
import { folderName, name as plainName, projectFile, suiteName } from "../../author/paths.ts";
import type { CaseSpec, SuiteSpec } from "../../author/specs.ts";
import { readText } from "../../base/files.ts";
import { SpecError } from "../../base/problems.ts";
import { quote } from "../../base/text.ts";
import { gradeIssues } from "../../checks/expected.ts";
import { parseTools } from "../../formats/toml/tools.ts";
import type { Template } from "../../prompt/template.ts";
import type { AnswerType, Grade, Tool } from "../../suite/types.ts";
import type { Ask } from "../ask.ts";
import { commaList, fits, problemOf } from "./answers.ts";
import { askCase } from "./case.ts";
import { ANSWER_TYPES } from "./answer-types.ts";
import { askPrompt } from "./prompt.ts";

const PLACEHOLDER = "TODO: write the prompt under test here. This whole file is sent as the system text.\n";

/** Terminals put quotes around a file that is dragged in. */
const unquoted = (path: string): string => path.replace(/^(["'])(.+)\1$/, "$2");

async function askFile(ask: Ask, question: string, read: (text: string, file: string) => unknown): Promise<string> {
  const open = (file: string): unknown => read(readText(projectFile(".", file, "file")), file);
  return unquoted(await ask.text(question, { check: (file) => problemOf(() => open(unquoted(file))) }));
}

async function askGrade(ask: Ask, type: AnswerType): Promise<Grade> {
  if (type === "json") {
    const keys = await ask.text("Keys that every reply must have, separated by commas (empty for none)", {
      default: "",
    });
    return { type, required: commaList(keys) };
  }
  if (type !== "label") return { type };
  const check = (answer: string): string | undefined =>
    commaList(answer).length < 2
      ? "give 2 or more labels"
      : gradeIssues({ type, labels: commaList(answer) })[0]?.message;
  return { type, labels: commaList(await ask.text("Labels, separated by commas", { check })) };
}

async function askTools(ask: Ask): Promise<{ tools: Tool[]; file?: string }> {
  const how = await ask.choice(
    "Where do its tools come from?",
    [
      { value: "define", label: "describe them now" },
      { value: "file", label: "a JSON file in this project" },
    ],
    "define",
  );
  if (how === "file") {
    const file = await askFile(ask, "Path of the tools file", parseTools);
    return { file, tools: parseTools(readText(projectFile(".", file, "file")), file) };
  }
  const tools: Tool[] = [];
  const check = (one: string): string | undefined =>
    one === "none" || tools.some((tool) => tool.name === one) ? `${quote(one)} is taken` : fits(plainName)(one);
  for (let name = await ask.text("Tool name", { check }); name;) {
    const description = await ask.text("What does it do?", { default: "" });
    const required = commaList(await ask.text("Its arguments, separated by commas (empty for none)", { default: "" }));
    const properties = Object.fromEntries(required.map((key) => [key, { type: "string" }]));
    tools.push({ name, description, parameters: { type: "object", properties, required } });
    name = await ask.text("Next tool's name (empty to finish)", { default: "", check });
  }
  return { tools };
}

async function askForPrompt(ask: Ask, template: Template, grade: Grade, tools?: Tool[]): Promise<Partial<SuiteSpec>> {
  const how = await ask.choice(
    "Where does the prompt come from?",
    [
      { value: "build", label: "build it from a few questions" },
      { value: "write", label: "type or paste it" },
      { value: "file", label: "a file in this project, which the suite then points at" },
      { value: "later", label: "a placeholder to fill in later" },
    ],
    "build",
  );
  if (how === "build") return { prompt: await askPrompt(ask, template, grade, tools) };
  if (how === "file") return { prompt_file: await askFile(ask, "Path of the prompt file", () => {}) };
  let prompt = how === "later" ? PLACEHOLDER : "";
  while (!prompt.trim()) prompt = `${await ask.lines("The prompt")}\n`;
  return { prompt };
}

/** Asks for a whole suite. Each case is tried against the suite as it is given, so no mistake waits for the end. */
export async function askSuite(
  ask: Ask,
  template: Template,
  given: { evals?: string; name?: string; answer?: AnswerType },
): Promise<SuiteSpec> {
  const folderProblem = async (one: string): Promise<string | undefined> =>
    fits(folderName)(one) ?? problemOf(() => suitesFolder(".", one));
  const nameProblem = async (one: string, where?: string): Promise<string | undefined> =>
    fits(suiteName)(one) ?? (where && problemOf(() => newSuiteFolder(".", where, one)));
  async function refuse(flag: string, problem: Promise<string | undefined>): Promise<void> {
    if (await problem) throw new SpecError(`${flag}: ${(await problem)!.replace(/^(name|folder): /, "")}`);
  }
  if (given.evals !== undefined) await refuse("--evals", folderProblem(given.evals));
  if (given.name !== undefined) await refuse("--name", nameProblem(given.name));
  const folder = given.evals ?? (await ask.text("Folder for eval suites", { default: "evals", check: folderProblem }));
  if (given.name !== undefined) await refuse("--name", nameProblem(given.name, folder));
  const name = given.name ?? (await ask.text("Suite name", { check: (one) => nameProblem(one, folder) }));
  const answer = given.answer ?? (await ask.choice("What does the prompt answer with?", ANSWER_TYPES, "label"));

  const grade = await askGrade(ask, answer);
  const { tools, file } = answer === "tool" ? await askTools(ask) : {};
  const prompt = await askForPrompt(ask, template, grade, tools);
  const description = await ask.text("What does this suite test? (empty to skip)", { default: "" });
  const { labels, required } = grade;
  const head = {
    name,
    folder,
    answer,
    labels,
    required,
    description,
    ...prompt,
    ...(file ? { tools_file: file } : { tools }),
  };

  const cases: CaseSpec[] = [];
  do {
    const fields = cases.flatMap(({ expected }) => Object.keys(expected as object));
    const shape = { grade, tools, fields, ids: new Set(cases.map(({ id }) => id)) };
    cases.push(await askCase(ask, shape, (spec) => draftSuite({ ...head, cases: [spec] }, ".")));
  } while (await ask.confirm("Add another case?"));
  return { ...head, cases };
}

import { dirname, resolve } from "node:path";
import * as z from "zod";
import { kindAt } from "../../base/files.ts";
import { isTable, type Table, toJson } from "../../base/json.ts";
import { commandOf } from "../../base/shell.ts";
import { closest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { table, text } from "../../base/validate.ts";
import { templateFiller, variablesIn } from "../../suite/template.ts";
import type { Check } from "../../suite/types.ts";
import { fail, fromEval, locate, lookUp, parse, type Place, type Project, textOf, under } from "./project.ts";
import { referenceOf, rubricOf } from "./rubrics.ts";
import { any, entry, list, words } from "./schema.ts";
import { type Scope, translation, type Translation } from "./values.ts";

// Code judges and LLM judges. A type's name tells its era: `code_judge` is 2.x, and `code-grader` 4.x.

const dialectOf = (type = ""): string => (type.endsWith("judge") ? "agentv-2" : "agentv-4");
const SCRIPT = /^[^-\s]\S*\.(py|[cm]?[jt]s|sh|rb)$/;

const codeKeys = {
  command: words.optional(),
  script: words.optional(),
  cwd: text.optional(),
  config: table.optional(),
  target: any.optional(),
};

export const codeJudge: Translation = translation(
  codeKeys,
  (given, { project }, at) => {
    if (given.target) {
      const cure = "call the model from the script itself, or use an llm-grader whose `prompt` is a script";
      return fail(project, under(at, "target"), `the judge proxy is not supported; ${cure}`);
    }
    const line = given.command ?? given.script;
    if (!line) return fail(project, under(at, "command"), "missing; name the program that judges");
    const folder = given.cwd ? locate(project, given.cwd, under(at, "cwd"), "folder") : project.dir;
    if (!folder) return undefined;
    const script = typeof line === "string" ? commandOf(line) : [...line];
    // Only the word after the interpreter, or after its `run`, is surely a file that must exist.
    const place = script[1] === "run" ? 2 : 1;
    if (SCRIPT.test(script[place] ?? "") && !kindAt(resolve(folder, script[place]!))) {
      const found = locate(project, script[place]!, at);
      if (found) script[place] = fromEval({ ...project, dir: folder }, found);
    }
    const others = Object.entries(given).filter(
      ([key]) => !Object.hasOwn(codeKeys, key) && !Object.hasOwn(entry.shape, key),
    );
    // Other keys are the script's own, so only a flag that resembles a gate counts as a slip.
    for (const [key, value] of others) {
      const meant = value === true && closest(key, ["required", "negate"]);
      if (meant)
        fail(
          project,
          under(at, key),
          `did you mean ${quote(meant)}? If it is for the script, move it under \`config\``,
        );
    }
    const config = others.length || given.config ? { ...Object.fromEntries(others), ...given.config } : undefined;
    return {
      script,
      cwd: given.cwd && fromEval(project, folder),
      config,
      dialect: dialectOf(given.type),
      timeout_s: 120,
    };
  },
  true,
);

/** A type of the project's own: a file named after it, run by Bun. */
export function customJudge(project: Project, type: string): Translation | undefined {
  const names = ["assertions", "graders", "judges"].flatMap((folder) =>
    ["ts", "js", "mts", "mjs"].map((ending) => `.agentv/${folder}/${type}.${ending}`),
  );
  const file = /^[\w.-]+$/.test(type) && names.map((name) => lookUp(project, name)).find(Boolean);
  if (!file) return undefined;
  // Such a type has no era in its name, but the SDK that the file imports has.
  const era = textOf(project, file).includes("@agentv/eval") ? "code_judge" : "code-grader";
  const command = ["bun", "run", fromEval(project, file).replace(/^(?!\.\.\/)/, "./")];
  return { run: (given, scope, at) => codeJudge.run({ ...given, type: era, command }, scope, at) };
}

/** Template variables under the engine's names. 2.x means JSON by the three that 4.x uses for text. */
const RENAMED = {
  question: "input",
  answer: "answer",
  reference_answer: "reference",
  EVALUATOR_RESULTS_JSON: "results",
};
const KEPT = { criteria: "criteria", file_changes: "file_changes", tool_calls: "tool_calls", metadata: "metadata" };
const VARIABLES: Record<string, Record<string, string>> = {
  "agentv-2": { ...RENAMED, ...KEPT, input: "input_json", output: "messages_json" },
  "agentv-4": { ...RENAMED, ...KEPT, input: "input", output: "answer", expected_output: "reference" },
};

const promptScript = z.object({ command: words.optional(), script: words.optional(), config: table.optional() });

/** A prompt as the keys of a judge: a `template`, or the criteria (`judge`) where it has no variable. */
function promptOf(
  scope: Scope,
  prompt: string | Table,
  dialect: string,
  rubrics: unknown,
  at: Place,
): Table | undefined {
  const { project } = scope;
  if (isTable(prompt)) {
    const { command, script: old, config } = parse(project, promptScript, prompt, at) ?? {};
    const line =
      command ?? old ?? fail(project, under(at, "command"), "missing; name the script that prints the prompt");
    const script = typeof line === "string" ? commandOf(line) : line;
    const file = script && lookUp(project, script.at(-1)!);
    if (!file) return script && { template: { script, config, dialect } };
    const named = [...script.slice(0, -1), `./${fromEval({ ...project, dir: dirname(file) }, file)}`];
    return { template: { script: named, cwd: fromEval(project, dirname(file)), config, dialect } };
  }
  const name = prompt.trim().replace(/^file:\/\//, "");
  const isPath = /^(file:\/\/|\.{0,2}[\\/]\S).*$|^\S+\.(md|txt|prompt|j2)$/.test(prompt.trim());
  const file = isPath ? locate(project, name, at) : name.includes("\n") ? undefined : lookUp(project, name);
  if (isPath && !file) return undefined;
  const source = file ? textOf(project, file).replaceAll("\r\n", "\n") : prompt;
  if (!source.trim()) return fail(project, at, `${quote(name)} is empty; write the judge's prompt in it`);

  const names = VARIABLES[dialect]!;
  const values: Table = {
    expected_output: toJson(scope.expected.messages, 2),
    metadata_json: toJson(scope.metadata ?? {}),
    rubrics: toJson(rubrics ?? [], 2),
    rubrics_json: toJson(rubrics ?? []),
  };
  const used = variablesIn(source);
  const own = used.filter((each) => !Object.hasOwn(names, each) && Object.hasOwn(values, each));
  if (!own.length && !used.some((each) => Object.hasOwn(names, each))) return { judge: source.trim() };
  const template = templateFiller(source)((each) => (Object.hasOwn(names, each) ? `{{${names[each]}}}` : undefined));
  return { template, vars: own.length ? Object.fromEntries(own.map((each) => [each, values[each]])) : undefined };
}

export const defaultJudge = (scope: Scope): Check => ({ judge: true, ...referenceOf(scope) });

export const llmJudge: Translation = translation(
  {
    prompt: z.union([text, table]).optional(),
    rubrics: list.min(1).optional(),
    criteria: z.union([text, list.min(1)]).optional(),
    target: text.optional(),
    model: any.optional(),
    config: table.optional(),
    preprocessors: z.never(`preprocessors are not supported; convert the file in the target's command`).optional(),
  },
  ({ type, prompt, rubrics, criteria, target: model, config }, scope, at) => {
    const items = rubrics ?? (Array.isArray(criteria) ? criteria : undefined);
    if (!items && /^rubrics?$/.test(type!))
      return fail(scope.project, under(at, "criteria"), "expected a list of what must hold");
    const given = isTable(prompt) && config ? { config, ...prompt } : prompt;
    const keys = given ? promptOf(scope, given, dialectOf(type), items, under(at, "prompt")) : {};
    if (!keys) return undefined;
    const { judge = typeof criteria === "string" ? criteria : undefined, ...template } = keys;
    if (items) {
      const rubric = rubricOf(scope, items, under(at, rubrics ? "rubrics" : "criteria"));
      return rubric && { ...rubric, ...template, model, context: judge ?? rubric.context };
    }
    if (!judge && !prompt && !scope.criteria && scope.expected.answer === undefined && at.path.at(-1) !== "aggregator")
      return fail(
        scope.project,
        at,
        `has nothing to judge ${quote(scope.id)} by; add a prompt, criteria or expected_output`,
      );
    return { ...defaultJudge(scope), ...(!!judge && { judge, mode: "score" }), ...template, model };
  },
);

export const JUDGES: Record<string, Translation> = {
  code_judge: codeJudge,
  code_grader: codeJudge,
  llm_judge: llmJudge,
  llm_grader: llmJudge,
  rubrics: llmJudge,
  rubric: llmJudge,
  agent_judge: {
    run: (_, { project }, at) =>
      fail(
        project,
        under(at, "type"),
        "agent_judge is not supported; an llm-grader is shown the file changes, and a code-grader can read the workspace",
      ),
  },
};

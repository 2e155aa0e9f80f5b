import { basename, resolve } from "node:path";
import { displayPath, kindAt } from "../../base/files.ts";
import { parseJsonSource } from "../../base/json-file.ts";
import { isTable, type Table } from "../../base/json.ts";
import { SpecError } from "../../base/problems.ts";
import { problemsIn, type Source } from "../../base/source.ts";
import { suggest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { keepText, parseYaml } from "../../base/yaml.ts";
import { dependencyIssues, withDependencies } from "../../suite/order.ts";
import type { Case } from "../../suite/types.ts";
import type { Loaded, LoadOptions } from "../load.ts";
import { caseOf, type Defaults } from "./cases.ts";
import { expandVariables, fail, openProject, parse, type Place, type Project, textOf, under } from "./project.ts";
import { executionSchema, suiteSchema } from "./schema.ts";
import { readTargets } from "./targets.ts";
import { skillTest, testsInLines, testsOf, type Written } from "./tests.ts";
import { hooksOf, workspaceOf } from "./workspace.ts";

const NEXT_FORMAT =
  "this is AgentV's 5.x format, or promptfoo's, which is not run; write it as a suite.toml, or try `validia import`";
const REFUSED = {
  prompts: NEXT_FORMAT,
  providers: NEXT_FORMAT,
  preprocessors:
    "preprocessors are not supported; turn the file into text in the target's command, or read it in a code-grader",
};

/** The eval file's own keys. JSONL holds only tests, and takes the rest from a YAML file of the same name. */
function headOf(project: Project, text: string, path: string): Source {
  const file = displayPath(path);
  if (/\.m?ts$/i.test(path))
    throw new SpecError(
      `${file}: *.eval.ts files are not supported; write the tests in YAML, with the function as a \`module\` target in validia.toml`,
    );
  if (/\.json$/i.test(path)) return parseJsonSource(text, file);
  if (!/\.jsonl$/i.test(path)) return parseYaml(text, file);
  const beside = path.replace(/\.jsonl$/i, ".yaml");
  if (!kindAt(beside)) return { file, data: {}, lineOf: () => undefined };
  project.files.add(beside);
  return parseYaml(textOf(project, beside), displayPath(beside));
}

function whyNoTable(data: unknown): string {
  if (data === null || data === undefined)
    return "the file is empty, or all comments; write its tests in it, or delete it";
  if (Array.isArray(data))
    return "this is a bare list of tests; put it under `tests:`, or run the eval file that names it";
  return `it holds only the text ${quote(data)}; an eval file needs a \`tests\` list`;
}

async function casesOf(written: Written[], defaults: Defaults, targets: string[]): Promise<Case[]> {
  const { project } = defaults;
  const cases: Case[] = [];
  const places = new Map<string, Place>();
  for (const each of written) {
    const item = await caseOf(each, defaults);
    if (!item) continue;
    if (places.has(item.id))
      fail(project, under(each.at, "id"), `${quote(item.id)} is used twice; give each test its own id`);
    // With no matrix to narrow, a test's one target is simply its own.
    if (targets.length < 2 && item.only_targets?.length === 1 && item.only_targets[0] !== targets[0])
      [item.target, item.only_targets] = [item.only_targets[0], undefined];
    for (const name of item.only_targets?.filter((one) => !targets.includes(one)) ?? [])
      fail(
        project,
        under(each.at, "execution", "targets"),
        `${quote(name)} is not among the file's execution.targets; ${suggest(name, targets)}`,
      );
    if (!item.only_targets?.length) item.only_targets = undefined;
    places.set(item.id, each.at);
    cases.push(item);
  }
  if (project.problems.size) return cases;
  for (const { path, message } of dependencyIssues(cases))
    fail(project, under(places.get(cases[path[1] as number]!.id)!, "depends_on"), message);
  for (const [path, at] of defaults.optional)
    if (at) fail(project, at, `no test's expected_output has ${quote(path)}; correct the path`);
  return withDependencies(cases, cases);
}

export default async function read(text: string, path: string, options: LoadOptions): Promise<Loaded> {
  const project = openProject(path, options);
  const source = headOf(project, text, path);
  const top: Place = { source, path: [] };
  const { data } = source;
  if (!isTable(data)) throw new SpecError(`${source.file}: ${whyNoTable(data)}`);
  const refused = Object.entries(REFUSED).filter(([key]) => data[key]);
  for (const [key, why] of refused) fail(project, under(top, key), why);
  if (data.prompts || data.providers) throw new SpecError([...project.problems]);
  if (/\$\{\{/.test(text) || /\.jsonl$/i.test(path)) expandVariables(project, data, top);
  if (Array.isArray(data.evals)) data.tests ??= data.evals.map(skillTest);

  const head = parse(project, suiteSchema, keepText(data, "name", "dataset", "input", "tags", "description"), top);
  if (!head) throw new SpecError([...project.problems]);
  const execution = parse(project, executionSchema, head.execution ?? {}, under(top, "execution")) ?? {};
  const name = head.name ?? head.dataset ?? basename(path).replace(/(\.eval)?\.\w+$/i, "");
  const { specs, extras } = await readTargets(
    project,
    name,
    options.targetsFile && resolve(options.cwd ?? ".", options.targetsFile),
  );

  const given = head.workspace ?? execution.workspace;
  let workspace = given === undefined ? undefined : workspaceOf(project, given, under(top, "workspace"));
  const targets = (execution.targets?.length ? execution.targets : [execution.target ?? head.target ?? "default"]).map(
    (each, index) => {
      if (typeof each === "string") return each;
      const at = under(top, "execution", "targets", index);
      if (each.use_target && Object.hasOwn(specs, each.use_target)) specs[each.name] = specs[each.use_target]!;
      else if (each.use_target)
        fail(project, under(at, "use_target"), `no such target; ${suggest(each.use_target, Object.keys(specs))}`);
      const { reset: _, ...hooks } = hooksOf(project, each.hooks ?? {}, under(at, "hooks"));
      if (each.hooks) workspace = { ...workspace, targets: { ...(workspace?.targets as Table), [each.name]: hooks } };
      return each.name;
    },
  );
  const extra = extras.get(targets[0]!);
  if (extra?.template && !workspace?.template)
    workspace = { ...workspace, ...workspaceOf(project, { template: extra.template }, extra.at) };

  const keys = (["tests", "eval_cases", "evalcases"] as const).filter((each) => head[each]);
  const inLines = /\.jsonl$/i.test(path);
  let written = inLines ? testsInLines(project, text, path) : [];
  for (const key of inLines ? [] : keys) written = written.concat(await testsOf(project, head[key]!, under(top, key)));
  if (!written.length && !project.problems.size)
    fail(project, under(top, keys[0] ?? "tests"), "there is no test; add one");
  const threshold = options.threshold ?? execution.threshold;
  const defaults: Defaults = {
    project,
    head,
    execution,
    top,
    threshold,
    workspace,
    known: new Map(),
    templates: new Map(),
    optional: new Map(),
  };
  const cases = await casesOf(written, defaults, targets);
  if (project.problems.size) throw new SpecError([...project.problems]);

  const { trials, workers = extra?.workers, budget_usd, total_budget_usd, cache, fail_on_error } = execution;
  project.files.delete(path);
  // A key that holds an anchor is read wherever its alias stands.
  for (const [, key] of text.matchAll(/^([\w-]+): +&/gm)) project.unread.delete(key!);
  const unread = [project, ...targets.flatMap((each) => extras.get(each) ?? [])].flatMap((each) => [
    ...each.unread.values(),
  ]);
  return {
    name,
    path,
    description: head.description,
    prompt: options.prompt?.text,
    prompt_file: options.prompt?.path,
    cases,
    target: targets.length > 1 ? targets : targets[0],
    targets: specs,
    bars: {},
    default_bar: 100,
    run: {
      reps: trials?.count,
      concurrency: workers,
      budget: budget_usd ?? total_budget_usd,
      cache: trials ? undefined : cache,
      stop_on_error: fail_on_error,
    },
    reducer: trials?.strategy,
    workspace,
    listing: "checks",
    files: [...project.files],
    notes: unread.flatMap((at) => problemsIn(at.source, [{ path: at.path, message: "this key is not read" }])),
  };
}

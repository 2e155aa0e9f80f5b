import { basename, dirname, resolve } from "node:path";
import * as z from "zod";
import { expectedReader, gradeIssues } from "../../checks/expected.ts";
import { readChecks } from "../../checks/read.ts";
import { dependencyIssues } from "../../core/order.ts";
import type { Grade, Suite, Tool } from "../../core/types.ts";
import { displayPath, kindAt, readText } from "../../lib/files.ts";
import { isTable, type Table } from "../../lib/json.ts";
import { collect, type Issue, SpecError } from "../../lib/problems.ts";
import { problemsIn } from "../../lib/source.ts";
import { suggest } from "../../lib/suggest.ts";
import { excerpt, quote } from "../../lib/text.ts";
import { parseToml } from "../../lib/toml.ts";
import { validate } from "../../lib/validate.ts";
import type { Dataset } from "../dataset/cases.ts";
import { datasetSchema } from "../dataset/schema.ts";
import type { LoadOptions } from "../types.ts";
import { readCases, repeatedIds, type Shared } from "./cases.ts";
import { gradeSchema, suiteSchema } from "./schema.ts";

interface TextFile {
  text: string;
  path: string;
}

const headSchema = suiteSchema.extend({
  grade: z.unknown().optional(),
  cases: z.custom(Array.isArray, "expected a list; start each case with [[cases]], in double brackets").optional(),
});

/** One suite.toml as it is being read, with all that is wrong so far. */
interface Reading {
  path: string;
  data: Table;
  files: Record<string, string>;
  /** In this file. */
  issues: Issue[];
  /** In the files that it names. */
  problems: string[];
}

/** Reads suite.toml's text. `files` holds the text of any file that it names and that is not yet on disk. */
export async function parseSuite(
  text: string,
  file: string,
  files: Record<string, string> = {},
  options: LoadOptions = {},
): Promise<Suite> {
  const path = resolve(file);
  const source = parseToml(text, displayPath(path));
  const reading: Reading = { path, data: source.data, files, issues: [], problems: [] };
  const { data, issues, problems } = reading;
  const head = validate(headSchema, data, issues);

  const prompt = options.prompt ?? (await namedFile(reading, "prompt"));
  const hasAnswerer = data.target !== undefined || options.answered || [options.target ?? []].flat().length > 0;
  if (data.prompt === undefined && !prompt && !hasAnswerer) {
    issues.push({ path: ["prompt"], message: "missing; name the prompt's file, or an agent with `target`" });
  }
  const toolsFile = await namedFile(reading, "tools");
  const tools = toolsFile && (await collect(problems, () => readTools(toolsFile)));
  const grade = readGrade(data, issues);
  const shared = await readShared(reading, grade, tools, head?.threshold);

  const entries = Array.isArray(data.cases) ? data.cases : [];
  const cases = await readCases(entries, shared, issues);
  if (head && !entries.length && !head.dataset) {
    issues.push({ path: ["cases"], message: "the suite has no case; add a [[cases]] table, or a dataset" });
  }
  await checkWorkspaces(reading, entries);
  for (const issue of repeatedIds(entries, source.lineOf)) issues.push(issue);

  const given = data.dataset === undefined ? undefined : datasetSchema.safeParse(data.dataset).data;
  const mapping = typeof given === "string" ? { file: given } : given;
  const rows = locate(reading, "dataset", mapping?.file);
  const template = mapping?.variables === false ? "" : (prompt?.text ?? "");
  const promptSound = !!prompt || data.prompt === undefined;
  let dataset: Dataset | undefined;
  // Without the prompt or the suite's checks, a sound dataset could seem to be at fault.
  if (rows && promptSound && shared.sound) {
    const { readDataset } = await import("../dataset/cases.ts");
    const context = { ...shared, prompt: template, taken: new Set(cases.map(({ id }) => id)) };
    dataset = await collect(problems, () => readDataset(rows, mapping!, context));
  }
  const whole = cases.length === entries.length && (data.dataset === undefined || !!dataset);
  const variable = template.includes("{{") || cases.some((item) => item.vars);
  const prompt_is_input =
    whole &&
    variable &&
    promptSound &&
    (await import("../dataset/variables.ts")).bindVariables(template, cases, dataset, issues);

  const suite: Suite = {
    name: basename(path) === "suite.toml" ? basename(dirname(path)) : basename(path, ".toml"),
    path,
    description: head?.description,
    prompt: prompt?.text,
    prompt_file: prompt?.path,
    ...(prompt_is_input && { prompt_is_input }),
    tools,
    tools_file: toolsFile?.path,
    grade,
    cases: dataset ? [...cases, ...dataset.cases] : cases,
    target: head?.target,
    bars: head?.bars ?? {},
    reducer: head?.reducer,
    workspace: head?.workspace,
    rules: head?.rules?.run,
    ...(rows && { files: [rows] }),
  };
  // These look across cases, so they would mislead while some case is unreadable.
  if (whole) issues.push(...dependencyIssues(suite.cases), ...barIssues(suite));
  if (issues.length || problems.length) throw new SpecError([...problemsIn(source, issues), ...problems]);
  return suite;
}

/** The file that a key names, if it is there. */
function locate({ path, files, issues }: Reading, key: string, name: unknown): string | undefined {
  if (typeof name !== "string" || !name.trim()) return undefined;
  const found = resolve(dirname(path), name.replaceAll("\\", "/"));
  if (found in files || kindAt(found)) return found;
  const prose = key !== "dataset" && /\s/.test(name);
  const cure = prose ? "this key names a file, so put the text in one" : "paths start from the suite's folder";
  issues.push({ path: [key], message: `no such file: ${excerpt(name)}; ${cure}` });
  return undefined;
}

async function namedFile(reading: Reading, key: "prompt" | "tools"): Promise<TextFile | undefined> {
  const path = locate(reading, key, reading.data[key]);
  if (path === undefined) return undefined;
  return collect(reading.problems, () => ({ text: reading.files[path] ?? readText(path), path }));
}

async function readTools({ text, path }: TextFile): Promise<Tool[]> {
  return (await import("./tools.ts")).parseTools(text, displayPath(path));
}

async function readShared(
  { data, issues }: Reading,
  grade?: Grade,
  tools?: Tool[],
  threshold?: number,
): Promise<Shared> {
  // Without a sound [grade], every expected answer would only repeat that one problem.
  const broken = data.grade !== undefined && (!grade || (grade.type === "tool" && !tools));
  const readExpected = broken ? () => [] : grade && (await expectedReader(grade, tools));
  const checks = Array.isArray(data.checks) ? await readChecks(data.checks, issues, ["checks"], { tools }) : [];
  const sound = checks.length === [data.checks ?? []].flat().length;
  return { grade: broken ? undefined : grade, readExpected, checks, sound, threshold, tools };
}

async function checkWorkspaces({ path, data, issues }: Reading, entries: unknown[]): Promise<void> {
  const owners = [...entries, data];
  for (let at = 0; at < owners.length; at++) {
    const owner = owners[at];
    if (!isTable(owner) || !isTable(owner.workspace)) continue;
    const place = owner === data ? ["workspace"] : ["cases", at, "workspace"];
    (await import("../../core/workspace.ts")).checkWorkspace(owner.workspace, dirname(path), issues, place);
  }
}

function readGrade(data: Table, issues: Issue[]): Grade | undefined {
  if (data.grade === undefined) return undefined;
  const before = issues.length;
  const grade = validate(gradeSchema, data.grade, issues, ["grade"]);
  if (!grade || !isTable(data.grade)) return undefined;
  const add = (key: string, message: string): number => issues.push({ path: ["grade", key], message });
  if (grade.type === "label" && !grade.labels) add("labels", "missing; list every possible answer");
  if (grade.type !== "label" && grade.labels) add("labels", "only a label suite has labels; remove them");
  if (grade.type !== "json" && grade.required) add("required", "only a json suite has required keys; remove them");
  if (grade.type === "tool" && data.tools === undefined) {
    issues.push({ path: ["tools"], message: "missing; a tool suite names a JSON file of tools" });
  }
  if (issues.length > before) return undefined;
  issues.push(...gradeIssues(grade));
  return grade;
}

/** A bar on a tag or a label that no case has could never fail. */
function barIssues({ bars, cases, grade }: Suite): Issue[] {
  const known = {
    tags: () => new Set(cases.flatMap((item) => item.tags)),
    labels: () => new Set(grade?.labels?.filter((label) => cases.some((item) => item.checks[0]?.label === label))),
  };
  return (["tags", "labels"] as const).flatMap((key) => {
    const names = bars[key] ? known[key]() : new Set<string>();
    return Object.keys(bars[key] ?? {})
      .filter((name) => !names.has(name))
      .map((name) => ({ path: ["bars", key, name], message: `no case has ${quote(name)}; ${suggest(name, names)}` }));
  });
}

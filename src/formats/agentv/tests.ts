import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { displayPath, kindAt } from "../../base/files.ts";
import { parseJsonAt, parseJsonSource } from "../../base/json-file.ts";
import { isTable } from "../../base/json.ts";
import type { Source } from "../../base/source.ts";
import { quote } from "../../base/text.ts";
import { parseYaml } from "../../base/yaml.ts";
import { attempt, fail, fromEval, locate, lookUp, type Place, type Project, textOf, under } from "./project.ts";

// Where tests are written: in the eval file, in YAML or JSONL beside it, or a folder each.

export interface Written {
  test: unknown;
  at: Place;
  /** The `workspace/` folder beside its case.yaml. */
  template?: string;
}

/** Each line of JSONL is a source of its own, so that one bad line hides no other. */
export function testsInLines(project: Project, text: string, path: string): Written[] {
  const file = displayPath(path);
  return text.split("\n").flatMap((line, index) => {
    const data = line.trim() ? attempt(project, () => parseJsonAt(line, file, index + 1)) : undefined;
    return data === undefined ? [] : { test: data, at: { source: { file, data, lineOf: () => index + 1 }, path: [] } };
  });
}

export function sourceOf(project: Project, path: string): Source | undefined {
  project.files.add(path);
  const read = /\.json$/i.test(path) ? parseJsonSource : parseYaml;
  return attempt(project, () => read(textOf(project, path), displayPath(path)));
}

function testsInFile(project: Project, path: string, at: Place): Written[] {
  project.files.add(path);
  if (/\.jsonl$/i.test(path)) return testsInLines(project, textOf(project, path), path);
  if (!/\.(ya?ml|json)$/i.test(path))
    return (
      fail(project, at, "tests are read from YAML or JSONL; for a spreadsheet, use `dataset` in a suite.toml") ?? []
    );
  const source = sourceOf(project, path);
  if (!source) return [];
  const top = { source, path: [] };
  if (!Array.isArray(source.data) || !source.data.length) return fail(project, top, "expected a list of tests") ?? [];
  return source.data.map((test, index) => ({ test, at: under(top, index) }));
}

function testsInFolder(project: Project, folder: string): Written[] {
  return readdirSync(folder)
    .sort()
    .flatMap((name) => {
      const file = ["case.yaml", "case.yml"].map((each) => join(folder, name, each)).find((each) => kindAt(each));
      const source = file && sourceOf(project, file);
      if (!source) return [];
      if (isTable(source.data)) source.data.id ??= name;
      const workspace = join(folder, name, "workspace");
      const template = kindAt(workspace) === "folder" ? fromEval(project, workspace) : undefined;
      return { test: source.data, at: { source, path: [] }, template };
    });
}

async function testsAt(project: Project, given: string, at: Place): Promise<Written[]> {
  const name = given.replace(/^file:\/\//, "");
  if (/[*?{]/.test(name)) {
    const { files } = await (
      await import("../discover.ts")
    ).discover(name.replace(/^\/+/, ""), [], name.startsWith("/") ? project.root : project.dir);
    if (!files.length) fail(project, at, `no file matches ${quote(name)}; paths start from the eval file's folder`);
    return files.flatMap((file) => testsInFile(project, file, at));
  }
  const folder = kindAt(resolve(project.dir, name)) !== "file" && lookUp(project, name, "folder");
  const file = !folder && locate(project, name, at);
  return folder ? testsInFolder(project, folder) : file ? testsInFile(project, file, at) : [];
}

export async function testsOf(project: Project, tests: string | unknown[], at: Place): Promise<Written[]> {
  if (typeof tests === "string") return testsAt(project, tests, at);
  const all: Written[] = [];
  for (const [index, test] of tests.entries()) {
    if (typeof test !== "string") all.push({ test, at: under(at, index) });
    else for (const each of await testsAt(project, test, under(at, index))) all.push(each);
  }
  return all;
}

/** An Agent Skills `evals.json` entry as a test. */
export function skillTest(given: unknown, index: number): unknown {
  if (!isTable(given)) return given;
  const { id = index + 1, prompt, expected_output, files, assertions, expectations } = given;
  return {
    id,
    input: prompt,
    criteria: expected_output,
    expected_output,
    input_files: files,
    assertions: assertions ?? expectations,
  };
}

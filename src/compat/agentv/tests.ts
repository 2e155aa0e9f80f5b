// Where tests are written: in the eval file, in YAML or JSONL beside it, or a folder each.
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathFrom } from "../../formats/data.ts";
import { filesAt } from "../../formats/discover.ts";
import { attempt, fail, topOf, under } from "../../formats/place.ts";
import { sourcesInLines } from "../../formats/sources.ts";
import { kindAt } from "../../lib/files.ts";
import { isTable } from "../../lib/json.ts";
import { quote } from "../../lib/text.ts";
import { type At, filled, locate, lookUp, openPart, textOf } from "./project.ts";

export interface Written {
  test: unknown;
  at: At;
  /** The `workspace/` folder beside its case.yaml. */
  template?: string;
}

export function testsInLines(path: string, at: At, text = textOf(path, at)): Written[] {
  const sources = attempt(at, () => sourcesInLines(path, at.problems, text)) ?? [];
  return sources.map((source) => ({ test: source.data, at: filled(topOf(source, at)) }));
}

function testsInFile(path: string, at: At): Written[] {
  if (/\.jsonl$/i.test(path)) return testsInLines(path, at);
  if (!/\.(ya?ml|json)$/i.test(path))
    return fail(at, "tests are read from YAML or JSONL; for a spreadsheet, use `dataset` in a suite.toml") ?? [];
  const top = openPart(path, at);
  if (!top) return [];
  const { data } = top.source;
  if (!Array.isArray(data) || !data.length) return fail(top, "expected a list of tests") ?? [];
  return data.map((test, index) => ({ test, at: under(top, index) }));
}

function testInFolder(parent: string, name: string, at: At): Written[] {
  const file = ["case.yaml", "case.yml"].map((each) => join(parent, name, each)).find(kindAt);
  if (!file && kindAt(join(parent, name)) === "folder" && !/^[._]/.test(name)) {
    const isTest = (each: string): boolean =>
      /\.ya?ml$/i.test(each) && /^input:/m.test(textOf(join(parent, name, each), at) ?? "");
    const stray = readdirSync(join(parent, name)).find(isTest);
    if (stray) fail(at, `${name}/${stray} would not run; name it case.yaml, or start the folder's name with _`);
  }
  const top = file && openPart(file, at);
  if (!top) return [];
  const test = top.source.data;
  if (isTable(test)) test.id ??= name;
  const workspace = join(parent, name, "workspace");
  return [
    { test, at: top, template: kindAt(workspace) === "folder" ? pathFrom(at.project.dir, workspace) : undefined },
  ];
}

function testsAt(reference: string, at: At): Written[] {
  const { root, dir } = at.project;
  const name = reference.replace(/^file:\/\//, "");
  if (/[*?{]/.test(name)) {
    const files = filesAt(name.replace(/^\/+/, ""), name.startsWith("/") ? root : dir);
    if (!files.length) fail(at, `no file matches ${quote(name)}; paths start from the eval file's folder`);
    return files.flatMap((file) => testsInFile(file, at));
  }
  const folder = kindAt(resolve(dir, name)) !== "file" && lookUp(name, at, "folder");
  if (folder)
    return readdirSync(folder)
      .sort()
      .flatMap((each) => testInFolder(folder, each, at));
  const file = locate(name, at);
  return file ? testsInFile(file, at) : [];
}

export function testsOf(tests: string | unknown[], at: At): Written[] {
  if (typeof tests === "string") return testsAt(tests, at);
  return tests.flatMap((test, index) =>
    typeof test === "string" ? testsAt(test, under(at, index)) : { test, at: under(at, index) },
  );
}

/** An Agent Skills `evals.json` entry as a test. */
export function skillTest(given: unknown, index: number): unknown {
  if (!isTable(given)) return given;
  const { id = index + 1, prompt, expected_output, files, expectations, assertions } = given;
  const test = { id, input: prompt, input_files: files, criteria: expected_output, expected_output };
  return { ...test, assertions: assertions ?? expectations };
}

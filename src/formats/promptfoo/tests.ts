import { dirname, extname } from "node:path";
import { displayPath, readText } from "../../base/files.ts";
import { asText, isTable, type Table, toJson } from "../../base/json.ts";
import { parseJsonAt } from "../../base/json-file.ts";
import { count } from "../../base/text.ts";
import { readTable } from "../dataset/table.ts";
import {
  at,
  codeIn,
  dataOf,
  entriesOf,
  existing,
  filesAt,
  type Found,
  isReference,
  itemsOf,
  numberOf,
  placeOf,
  readData,
  refuse,
  rootOf,
  strangers,
  textOf,
  Unsupported,
} from "./found.ts";
import { attempt, type Job } from "./job.ts";
import { isKeyVariable } from "./keys.ts";
import { render } from "./render.ts";
import { testInRow } from "./rows.ts";

/** One test after `defaultTest` is merged in and its lists are expanded. */
export interface Test {
  from: Found;
  description?: string;
  vars: Table;
  assert: Found[];
  threshold?: number;
  metadata: Table;
  options: Map<string, Found>;
  provider?: Found;
  output?: string;
}

const KEYS = ["description", "vars", "assert", "threshold", "metadata", "options", "provider", "providerOutput"];
const OPTIONS = ["provider", "prefix", "suffix", "transform", "disableVarExpansion", "disableDefaultAsserts"];
const MOST_TESTS = 100_000;

/** The tests in a list, a reference or a file, each where it stood. */
async function gather(given: Found, job: Job): Promise<Found[]> {
  const tests: Found[][] = [];
  for (const item of itemsOf(given)) {
    const reference = isTable(item.value) ? textOf(at(item, "path")) : textOf(item);
    tests.push(reference === undefined ? [item] : ((await attempt(job, () => fromFiles(reference, item, job))) ?? []));
  }
  return tests.flat();
}

async function fromFiles(reference: string, from: Found, job: Job): Promise<Found[]> {
  if (codeIn(reference))
    refuse(from, "these tests are made by running code, and an import runs nothing; save them as JSON");
  if (/^(?!file:)[a-z]+:\/\//.test(reference))
    refuse(from, "these tests are kept by a service; download them as a file");
  const [pattern, sheet] = reference.split(/(?<=\.xlsx)#/) as [string, string?];
  const paths = filesAt(pattern, from.dir);
  const tests: Found[][] = [];
  for (const path of paths.length ? paths : [existing(from, pattern, from.dir)]) {
    const [file, dir] = [displayPath(path), dirname(path)];
    const single = (data: unknown, line: number): Found => rootOf({ file, data, lineOf: () => line }, dir, from);
    if (/\.(csv|tsv|xlsx)$/i.test(path)) {
      const table = await readTable(path, { sheet, wanted: ["__expected", "__expected1", "__description"] });
      tests.push(table.rows.map((row) => single(testInRow(table, row), Number(table.where(row).split(":").at(-1)))));
    } else if (extname(path) === ".jsonl") {
      const lines = readText(path).split(/\r\n?|\n/);
      tests.push(
        lines.flatMap((line, index) => (line.trim() ? single(parseJsonAt(line, file, index + 1), index + 1) : [])),
      );
    } else tests.push(await gather(readData(path, from), job));
  }
  return tests.flat();
}

/** The values that one variable takes: several for a list of texts or a glob. */
function choicesFor(given: Found, expand: boolean, job: Job): unknown[] {
  const several = expand && Array.isArray(given.value) && typeof given.value[0] === "string";
  return (several ? itemsOf(given) : [given]).flatMap((item) => {
    const { value } = item;
    if (typeof value !== "string") return [dataOf(item)];
    if (value.startsWith("package:") || (isReference(value) && codeIn(value)))
      refuse(item, "this value is made by running code, and an import runs nothing; write it out");
    if (!isReference(value)) return [value.replace(/\n$/, "")];
    const paths = filesAt(value, job.dir);
    return (paths.length ? paths : [value]).map((one) => {
      const path = existing(item, one, job.dir);
      if (/\.(pdf|png|jpe?g|gif|webp|svg|bmp|mp[34]|wav|m4a|ogg|webm|mov)$/i.test(path))
        refuse(item, "only text files are carried over as variables");
      return /\.ya?ml$/.test(path) ? toJson(readData(path).value) : readText(path).replaceAll("\r\n", "\n").trim();
    });
  });
}

/** In promptfoo one variable may use another. Here values are data, so that is done now, once. */
function resolveVariables(vars: Table, from: Found, job: Job): Table {
  const usesOther = (text: string, name: string): boolean =>
    [...text.matchAll(/\{[{%]-?\s*(?:if |for .{1,50} in )?(\w+)/g)].some(
      ([, other]) => other !== name && Object.hasOwn(vars, other!),
    );
  const templates = Object.entries(vars).filter(([, value]) => typeof value === "string" && /\{[{%#]/.test(value));
  const resolved = { ...vars };
  for (const [name] of templates) {
    for (let round = 0; round < 5 && usesOther(resolved[name] as string, name); round++) {
      try {
        resolved[name] = render(resolved[name] as string, vars, from);
      } catch (error) {
        if (!(error instanceof Unsupported)) throw error;
      }
    }
    const what =
      resolved[name] === vars[name]
        ? "looks like a template, but is sent as it is"
        : "used other variables, which are now written into it";
    job.notes.add(`${placeOf(from)}: the variable ${name} ${what}`);
  }
  return resolved;
}

function varsOf(test: Found, job: Job): [string, Found][] {
  const given = at(test, "vars");
  if (given.value === undefined || isTable(given.value)) return entriesOf(given);
  return itemsOf(given).flatMap((item) => {
    const paths = filesAt(textOf(item)!, item.dir);
    return (paths.length ? paths : [existing(item, textOf(item)!, job.dir)]).flatMap((path) =>
      entriesOf(readData(path, item)),
    );
  });
}

export async function readTests(config: Found, job: Job): Promise<Test[]> {
  let usual = at(config, "defaultTest");
  if (typeof usual.value === "string") usual = readData(existing(usual, usual.value, job.dir), usual);
  const given = at(config, "tests");
  const found = given.value === undefined ? [{ ...config, value: {} }] : await gather(given, job);
  const tests: Test[] = [];
  for (const from of found) {
    await attempt(job, () => {
      const both = [usual, from];
      for (const one of both) {
        const others = [
          ...strangers(one, KEYS, ["assertScoringFunction", "providers", "prompts"]),
          ...strangers(at(one, "options"), OPTIONS, ["rubricPrompt", "transformVars", "storeOutputAs", "runSerially"]),
        ];
        for (const stranger of others) job.unsupported.add(stranger);
      }
      const merged = (key: string): Map<string, Found> =>
        new Map(both.flatMap((one) => entriesOf(at(one, key))).filter(([, item]) => item.value !== undefined));
      const first = (key: string): Found =>
        [at(from, key), at(usual, key)].find((one) => one.value !== undefined) ?? at(from, key);
      const options = merged("options");
      const test = {
        from,
        description: textOf(at(from, "description")),
        assert: (options.get("disableDefaultAsserts")?.value ? [from] : both).flatMap((one) =>
          itemsOf(at(one, "assert")),
        ),
        threshold: numberOf(first("threshold")),
        metadata: Object.fromEntries([...merged("metadata")].map(([key, item]) => [key, dataOf(item)])),
        options,
        provider: first("provider").value === undefined ? undefined : first("provider"),
        output: first("providerOutput").value === undefined ? undefined : asText(first("providerOutput").value),
      };
      let combinations: Table[] = [{}];
      for (const [name, value] of new Map(both.flatMap((one) => varsOf(one, job)))) {
        const choices = choicesFor(value, !options.get("disableVarExpansion")?.value, job);
        if (choices.some((choice) => isKeyVariable(name, choice)))
          refuse(value, "this seems to hold a key, which is never copied; have the provider read {{env.NAME}}");
        if (tests.length + combinations.length * choices.length > MOST_TESTS)
          refuse(value, `expands to more than ${count(MOST_TESTS, "test")}; use a dataset`);
        combinations = combinations.flatMap((vars) => choices.map((choice) => ({ ...vars, [name]: choice })));
      }
      if (combinations.length > 1)
        job.notes.add(`${placeOf(from)}: its lists are written out as ${combinations.length} cases`);
      for (const vars of combinations) tests.push({ ...test, vars: resolveVariables(vars, from, job) });
    });
  }
  return tests;
}

import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { tomlDocument } from "../../author/toml-text.ts";
import { displayPath, kindAt } from "../../base/files.ts";
import { asText, isTable, type Table } from "../../base/json.ts";
import { messageOf, SpecError } from "../../base/problems.ts";
import { claim, type Names, slug } from "../../base/slug.ts";
import { count, shellWord } from "../../base/text.ts";
import { parseSuite } from "../toml/read.ts";
import { checksFor } from "./assertions.ts";
import { at, codeIn, type Found, placeOf, readData, textOf } from "./found.ts";
import { attempt, type Job } from "./job.ts";
import { readPrompts } from "./prompts.ts";
import { addTarget, readProviders } from "./providers.ts";
import { addFunction, scriptFiles } from "./scripts.ts";
import { readEnv, readSettings } from "./settings.ts";
import { casesFor, type Checked, groupPrompts, suiteText } from "./suites.ts";
import { readTests, type Test } from "./tests.ts";

export interface ImportOptions {
  /** The folder to write; by default evals/NAME. */
  output?: string;
  skip_unsupported?: boolean;
}

export interface ImportResult {
  written: string[];
  /** What runs all that was imported. */
  commands: string[];
  cases: number;
  /** What works a little differently here, and what was left out, each with its place. */
  notes: string[];
  skipped: string[];
}

function readConfig(given: string): { config: Found; path: string } {
  const usual = ["yaml", "yml", "json"].map((extension) => resolve(given, `promptfooconfig.${extension}`));
  const path = kindAt(given) === "folder" ? (usual.find(kindAt) ?? usual[0]!) : resolve(given);
  if (codeIn(path))
    throw new SpecError(
      `${displayPath(path)}: this config is code, and an import runs nothing; save it as YAML or JSON`,
    );
  const config = readData(path);
  if (!isTable(config.value) || !["prompts", "providers", "targets"].some((key) => key in (config.value as Table))) {
    throw new SpecError(
      `${displayPath(path)}: not a promptfoo config, as it has no prompts or providers; Timbal and AgentV files run as they are`,
    );
  }
  return { config, path };
}

async function checkTests(tests: Test[], job: Job): Promise<Checked[]> {
  const ids: Names = new Map();
  const checked: Checked[] = [];
  for (const [index, test] of tests.entries()) {
    const id = claim(
      slug(test.description ?? Object.values(test.vars).map(asText).join(" "), `test-${index + 1}`),
      ids,
    );
    await attempt(job, async () => {
      let target = test.provider && (await addTarget(test.provider, job));
      if (test.output !== undefined) {
        const module = addFunction(
          job,
          "providers.mjs",
          "given",
          (own) => `export const ${own} = (_, { metadata }) => metadata.output;`,
        );
        job.targets.set((target = "given_output"), { module });
      }
      const checks = await checksFor(test, job);
      if (checks.length) checked.push({ ...test, id, target, checks });
    });
  }
  return checked;
}

/** The files that a config becomes, by name in the output folder, and the arguments of each `run`. */
async function translate(
  config: Found,
  job: Job,
): Promise<{ files: Map<string, string>; runs: string[][]; cases: number }> {
  const files = new Map<string, string>();
  const runs: string[][] = [];
  let amount = 0;
  await attempt(job, () => readEnv(config, job));
  const targets = await readProviders(at(config, at(config, "providers").value ? "providers" : "targets"), job);
  const prompts = (await attempt(job, () => readPrompts(config, job))) ?? [];
  const tests = await checkTests((await attempt(job, () => readTests(config, job))) ?? [], job);
  const answering = [...targets, ...tests.flatMap((test) => test.target ?? [])];
  const onlyModels = answering.every((name) => job.targets.get(name)!.model);
  const groups = await groupPrompts(prompts, tests, onlyModels, job);

  for (const group of targets.length ? groups : []) {
    const cases = await casesFor(group, tests, job);
    if (!cases.length) continue;
    const file = groups.length === 1 ? "suite.toml" : `${group.name}.toml`;
    const head = {
      description: textOf(at(config, "description"))?.trim() || undefined,
      prompt: [...group.prompts.keys()][0],
      target: targets.length > 1 ? targets : targets[0],
    };
    const others = group.prompts.size > 1 ? [...group.prompts.keys()] : [];
    const hint = others.length
      ? `# To run every prompt, add ${others.map((name) => `--prompt ${name}`).join(" ")}, each with its folder.\n`
      : "";
    files.set(file, hint + suiteText(head, cases));
    for (const [name, { text }] of group.prompts) files.set(name, text);
    runs.push(
      [file, ...others].flatMap((name, index) => [...(index ? ["--prompt"] : []), displayPath(join(job.out, name))]),
    );
    amount = Math.max(amount, cases.length);
  }
  if (job.features.has("default judge")) {
    const who = onlyModels ? "each model judges its own answers" : "a judge must be named";
    job.notes.add(
      `${placeOf(config)}: promptfoo picks a judge by the keys that it finds; here ${who}: pass --judge MODEL, or set judge.model`,
    );
  }
  files.set("validia.toml", tomlDocument((await attempt(job, () => readSettings(config, job))) ?? {}));
  for (const [name, text] of scriptFiles(job)) files.set(name, text);
  return { files, runs, cases: amount };
}

/** Writes a promptfoo config as a suite, whole or not at all. It runs nothing, replaces no file and copies no key. */
export async function importPromptfoo(given: string, options: ImportOptions = {}): Promise<ImportResult> {
  const { config, path } = readConfig(given);
  const own = basename(path, extname(path)).replace(/promptfoo(config)?|config/gi, "");
  const out = resolve(
    options.output ?? join("evals", slug(/\w/.test(own) ? own : basename(dirname(path)), "promptfoo")),
  );
  const job: Job = {
    dir: dirname(path),
    out,
    problems: [],
    env: Object.create(null),
    unsupported: new Set(),
    notes: new Set(),
    used: new Set(),
    features: new Set(),
    secrets: new Set(),
    targets: new Map(),
    named: new Map(),
    body_variables: new Set(),
    target_names: new Map([["default", 1]]),
    scripts: new Map(),
  };
  const { files, runs, cases } = await translate(config, job);

  const problems = [...new Set(job.problems)];
  const skipped = [...job.unsupported];
  if (skipped.length && (problems.length || !runs.length || !options.skip_unsupported)) {
    const cure = runs.length
      ? "change the config, or pass --skip-unsupported to import the rest"
      : "nothing would be left to run";
    problems.push(
      ...skipped,
      `${count(skipped.length, "thing")} cannot be carried over, so nothing was written; ${cure}`,
    );
  } else if (!runs.length && !problems.length)
    problems.push(`${placeOf(config)}: nothing to import; it needs a prompt, a provider and a test`);
  for (const [name, text] of files) {
    if ([...job.secrets].some((key) => key.length >= 8 && text.includes(key)))
      problems.push(
        `${placeOf(config)}: a key is also in text that would go to ${name}; take it out of the tests and prompts`,
      );
    if (kindAt(out) === "folder" && lstatSync(join(out, name), { throwIfNoEntry: false }))
      problems.push(`${displayPath(join(out, name))} exists, and is never replaced; pass another folder with -o`);
  }
  if (problems.length) throw new SpecError(problems);

  const pending = Object.fromEntries([...files].map(([name, text]) => [join(out, name), text]));
  for (const [file] of runs) await parseSuite(pending[resolve(file!)]!, file!, pending);
  try {
    mkdirSync(out, { recursive: true });
    for (const [file, text] of Object.entries(pending)) writeFileSync(file, text, { flag: "wx" });
  } catch (error) {
    throw new SpecError(`${displayPath(out)}: cannot be written (${messageOf(error)}); pass another folder with -o`);
  }
  // --prompt applies to every suite in its command.
  const lines = [...runs.filter((words) => words.length > 1), runs.filter((words) => words.length === 1).flat()];
  const commands = lines
    .filter((words) => words.length)
    .map((words) => ["validia", "run", ...words].map(shellWord).join(" "));
  return {
    written: Object.keys(pending).map((file) => displayPath(file)),
    commands,
    cases,
    notes: [...job.notes],
    skipped,
  };
}

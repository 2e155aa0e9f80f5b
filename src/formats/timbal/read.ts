import { basename, dirname, resolve } from "node:path";
import * as z from "zod";
import { displayPath } from "../../base/files.ts";
import { isTable, type Table, toJson } from "../../base/json.ts";
import { collect, type Issue, SpecError } from "../../base/problems.ts";
import { problemsIn } from "../../base/source.ts";
import { closest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { parseWith, table, text, validate } from "../../base/validate.ts";
import { keepText, parseYaml } from "../../base/yaml.ts";
import { FIELD_NAMES } from "../../checks/path.ts";
import { plainData, readChecks } from "../../checks/read.ts";
import type { Case, Suite, TargetSpec } from "../../suite/types.ts";
import type { Reader } from "../types.ts";
import { configured, type Runnable, runnableKey, targetOf } from "./runnable.ts";
import { checksIn, type Walk } from "./tree.ts";

/** An eval's own keys. Any other is part of its tree of validators. */
const evalKeys = z.object({
  name: text,
  runnable: runnableKey.optional(),
  params: table.nullish(),
  description: z.string().nullish(),
  tags: z.union([text, z.array(text)]).nullish(),
  timeout: z.number().positive().nullish(),
  env: z.record(z.string().regex(/^[^=\0]+$/), z.string()).nullish(),
  path: z.string().optional(),
});
const OWN = Object.keys(evalKeys.shape);

const messages = z.array(z.object({ role: z.enum(["system", "user", "assistant"]), content: z.string() })).min(1);

/** What reports show as the case's input. The runnable itself is given the params. */
function inputOf({ prompt, messages: given }: Table): Case["input"] {
  return typeof prompt === "string" ? prompt : (given !== undefined && messages.safeParse(given).data) || "";
}

function caseOf(given: Table, index: number, walk: Walk): (Case & { runnable?: string }) | undefined {
  const { issues } = walk;
  keepText(given, "name", "description", "tags");
  keepText(given.env);
  keepText(given.params, "prompt");
  const own = validate(evalKeys, given, issues, [index]);

  const before = issues.length;
  const checks = Object.keys(given).flatMap((key) => {
    if (OWN.includes(key)) return [];
    const found: Issue[] = [];
    const made = checksIn(given, { keys: [] }, { ...walk, issues: found }, [index], [key]);
    // A mistyped key of the eval looks like a path with no validator under it.
    const meant = found.length && !made.length && !FIELD_NAMES.includes(key) && !key.endsWith("!") && closest(key, OWN);
    issues.push(...(meant ? [{ path: [index, key], message: `unknown key; did you mean ${quote(meant)}?` }] : found));
    return made;
  });
  if (!checks.length && issues.length === before)
    issues.push({
      path: [index],
      message: "has nothing to check; add a validator, such as `output: {contains!: ...}`",
    });
  if (!own) return undefined;
  const params = plainData(own.params ?? {}, issues, [index, "params"]) as Table;
  return {
    id: own.name,
    input: inputOf(params),
    tags: [own.tags ?? []].flat(),
    checks,
    params,
    // A tool may rightly return nothing, and it is for the validators to say.
    allow_empty: true,
    ...(own.env && Object.keys(own.env).length ? { env: own.env } : {}),
    ...(own.timeout ? { timeout_s: own.timeout / 1000 } : {}),
    runnable: own.runnable,
  };
}

/** What the engine has against each check, such as a bad pattern, told at the validator that it came from. */
async function vet({ issues, made }: Walk): Promise<void> {
  // Most evals of a large file repeat the same few validators.
  const sound = new Set<string>();
  for (const [check, path] of made) {
    const [key, found] = [toJson(check), [] as Issue[]];
    if (sound.has(key)) continue;
    await readChecks([check], found, [], { any_path: true });
    if (!found.length) sound.add(key);
    // A step's own checks are vetted by themselves.
    for (const issue of found) if (!issue.path.includes("checks")) issues.push({ path, message: issue.message });
  }
}

const read: Reader = async (content, path, options) => {
  const source = parseYaml(content, displayPath(path), "1.1");
  const evals = parseWith(z.array(z.unknown()).min(1, "holds no evals; add one"), source.data, source);
  const [dir, cwd] = [dirname(path), resolve(options.cwd ?? ".")];
  const walk: Walk = { issues: [], made: [] };
  const problems: string[] = [];

  let [fallback, files]: [Runnable | undefined, string[]] = [undefined, []];
  if (options.runnable !== undefined)
    fallback = { reference: parseWith(runnableKey, options.runnable, { file: "--runnable" }), from: [cwd] };
  else if (evals.some((given) => isTable(given) && given.runnable === undefined)) {
    const found = await collect(problems, () => configured(dir, cwd));
    if (found) [fallback, files] = [found, [found.file]];
  }

  const cases: Case[] = [];
  const firsts = new Map<string, number>();
  const targets = new Map<string | undefined, [string, TargetSpec]>();
  for (const [index, given] of evals.entries()) {
    const refuse = (message: string, ...key: string[]): unknown => walk.issues.push({ path: [index, ...key], message });
    if (!isTable(given)) refuse("expected an eval: a table with a name, params and validators");
    const translated = isTable(given) && caseOf(given, index, walk);
    if (!translated) continue;
    const { runnable: reference, ...item } = translated;
    if (firsts.has(item.id))
      refuse(`${quote(item.id)} is also the name on line ${source.lineOf([firsts.get(item.id)!])}; rename one`, "name");
    else firsts.set(item.id, index);
    const runnable = reference === undefined ? fallback : { reference, from: [dir, cwd] };
    if (runnable && !targets.has(reference)) targets.set(reference, targetOf(runnable, dir, cwd));
    if (runnable) cases.push({ ...item, target: targets.get(reference)![0] });
    else if (!problems.length)
      refuse("has no runnable; add `runnable: agent.py::agent` here or to evalconf.yaml, or pass --runnable");
  }
  await vet(walk);
  if (problems.length || walk.issues.length) throw new SpecError([...problems, ...problemsIn(source, walk.issues)]);

  return {
    name: basename(path).replace(/\.ya?ml$/i, ""),
    path,
    cases,
    targets: Object.fromEntries(targets.values()),
    bars: {},
    default_bar: 100,
    listing: "tree",
    files,
  } satisfies Suite;
};

export default read;

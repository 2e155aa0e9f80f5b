import { basename, dirname, resolve } from "node:path";
import * as z from "zod";
import { FIELD_NAMES } from "../../checks/path.ts";
import { plainData } from "../../checks/read.ts";
import type { Case, Check, TargetSpec } from "../../core/types.ts";
import { unlessEmpty } from "../../formats/data.ts";
import { attempt, fail, parse, under, vet } from "../../formats/place.ts";
import type { Loaded, LoadOptions } from "../../formats/types.ts";
import { displayPath } from "../../lib/files.ts";
import { isTable, type Table } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import { closest } from "../../lib/suggest.ts";
import { quote } from "../../lib/text.ts";
import { parseWith, table, text } from "../../lib/validate.ts";
import { keepText, parseYaml } from "../../lib/yaml/index.ts";
import { configured, type Runnable, runnableKey, targetOf } from "./runnable.ts";
import { type At, checksAt } from "./tree.ts";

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

/** A mistyped key of the eval looks like a path with no validator under it. */
function checksOrSlip(given: Table, key: string, at: At): Check[] {
  const before = at.problems.length;
  const checks = checksAt(given, key, at);
  const meant = !checks.length && !FIELD_NAMES.includes(key) && !key.endsWith("!") && closest(key, OWN);
  if (!meant) return checks;
  at.problems.length = before;
  return fail(under(at, key), `unknown key; did you mean ${quote(meant)}?`) ?? [];
}

function caseOf(given: unknown, at: At): (Case & { runnable?: string }) | undefined {
  if (!isTable(given)) return fail(at, "expected an eval: a table with a name, params and validators");
  keepText(given, "name", "description", "tags");
  keepText(given.env);
  keepText(given.params, "prompt");
  const own = parse(evalKeys, given, at);
  const trees = Object.keys(given).filter((key) => !OWN.includes(key));
  if (!trees.length) fail(at, "has nothing to check; add a validator, such as `output: {contains!: ...}`");
  const checks = trees.flatMap((key) => checksOrSlip(given, key, at));
  if (!own) return undefined;
  const params = vet(at, (issues) => plainData(own.params ?? {}, issues, ["params"])) as Table;
  return {
    id: own.name,
    input: inputOf(params),
    tags: [own.tags ?? []].flat(),
    checks,
    params,
    format: "timbal",
    // A tool may rightly return nothing, and it is for the validators to say.
    allow_empty: true,
    env: unlessEmpty(own.env ?? {}),
    timeout_s: own.timeout ? own.timeout / 1000 : undefined,
    runnable: own.runnable,
  };
}

export default async function read(content: string, path: string, options: LoadOptions): Promise<Loaded> {
  const source = parseYaml(content, displayPath(path), "1.1");
  const evals = parseWith(z.array(z.unknown()).min(1, "holds no evals; add one"), source.data, source);
  const [dir, cwd] = [dirname(path), resolve(options.cwd ?? ".")];
  const top: At = { source, path: [], problems: [], keys: [], sound: new Set() };

  let fallback: Runnable | undefined;
  if (options.runnable !== undefined)
    fallback = { reference: parseWith(runnableKey, options.runnable, { file: "--runnable" }), from: [cwd] };
  else if (evals.some((given) => isTable(given) && given.runnable === undefined))
    fallback = attempt(top, () => configured(dir, cwd));
  const inEvalconf = top.problems.splice(0);

  const cases: Case[] = [];
  const firsts = new Map<string, number>();
  const targets = new Map<string | undefined, [string, TargetSpec]>();
  for (const [index, given] of evals.entries()) {
    const at = under(top, index);
    const translated = caseOf(given, at);
    if (!translated) continue;
    const { runnable: reference, ...item } = translated;
    const first = firsts.get(item.id);
    if (first === undefined) firsts.set(item.id, index);
    else fail(under(at, "name"), `${quote(item.id)} is also the name on line ${source.lineOf([first])}; rename one`);
    const runnable = reference === undefined ? fallback : { reference, from: [dir, cwd] };
    if (runnable && !targets.has(reference)) targets.set(reference, targetOf(runnable, dir, cwd));
    if (runnable) cases.push({ ...item, target: targets.get(reference)![0] });
    else if (!inEvalconf.length)
      fail(at, "has no runnable; add `runnable: agent.py::agent` here or to evalconf.yaml, or pass --runnable");
  }
  const lineIn = (problem: string): number => parseInt(problem.slice(source.file.length + 1));
  const problems = [...inEvalconf, ...top.problems.sort((a, b) => lineIn(a) - lineIn(b))];
  if (problems.length) throw new SpecError(problems);

  return {
    name: basename(path).replace(/\.ya?ml$/i, ""),
    path,
    cases,
    targets: Object.fromEntries(targets.values()),
    bars: {},
    default_bar: 100,
    listing: "tree",
    listing_title: "Timbal Evals",
    files: fallback?.file ? [fallback.file] : [],
    ...(fallback && !targets.has(undefined) && { outranked: ["runnable"] }),
  };
}

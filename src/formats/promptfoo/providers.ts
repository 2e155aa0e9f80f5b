import { basename, extname } from "node:path";
import { isTable, type Table, toJson, tryJson } from "../../base/json.ts";
import { describeIssues, type Issue } from "../../base/problems.ts";
import { claim, slug } from "../../base/slug.ts";
import { looksSecret } from "../../settings/headers.ts";
import { masked } from "../../settings/secrets.ts";
import { readTarget } from "../../targets/kinds.ts";
import {
  at,
  codeIn,
  dataOf,
  entriesOf,
  existing,
  type Found,
  isReference,
  itemsOf,
  readData,
  refuse,
  strangers,
  textOf,
} from "./found.ts";
import { attempt, fromOutput, hasNull, type Job } from "./job.ts";
import { leaveKey, looksLikeKey, mapTexts, settled, variableName, withEnv, withoutKey } from "./keys.ts";
import { headersOf, modelTarget } from "./models.ts";
import { addFunction } from "./scripts.ts";

const ANSWER_PATH = /^(?:\(?json\)?\s*=>\s*)?json((?:\??\.\w+|(?:\?\.)?\[(?:\d+|"[^".[\]]+"|'[^'.[\]]+')\])*);?$/;

function bodyOf(given: Found, job: Job): unknown {
  const bare = (text: string): string =>
    text.replace(/"(?:[^"\\]|\\.)*"|\{\{[^{}]*\}\}/g, (token) =>
      token[0] === '"' ? token : JSON.stringify(token.replace(/\|\s*dump/, "")),
    );
  const body = typeof given.value === "string" ? tryJson(bare(given.value)) : dataOf(given);
  if (typeof body !== "object" || hasNull(body)) refuse(given, "only a JSON body without nulls is carried over");
  return mapTexts(body, (text, key) => {
    const literal = text.replace(/\{\{\s*(?!env\.)[\w.]+\s*\}\}/g, "");
    settled(literal, given, job, key);
    return withEnv(text, given, job).replace(/\{\{\s*([\w.]+)\s*\}\}/g, (_, name: string) => {
      if (name !== "prompt") job.body_variables.add(name);
      return name === "prompt" ? "{{input}}" : `{{metadata.body.${name.replaceAll(".", "_")}}}`;
    });
  });
}

function urlTarget(id: string, config: Found, name: string, from: Found, job: Job): Table {
  const known = ["url", "method", "headers", "body", "transformResponse", "responseParser", "maxRetries"];
  const [stranger] = entriesOf(config).filter(([key]) => !known.includes(key));
  if (stranger)
    refuse(stranger[1], "an HTTP provider with this setting is not carried over; write a module target for it");
  const url = withEnv(textOf(at(config, "url")) ?? id, from, job).replace(
    /([?&])([\w-]+)=([^&$]+)/g,
    (pair, sign: string, key: string, value: string) =>
      looksSecret(key) || /^(sig|code)$/.test(key) || looksLikeKey("", value)
        ? `${sign}${key}=\${env:${leaveKey(value, variableName(name, key), from, job)}}`
        : pair,
  );
  settled(url.replace(/[\w-]*=?\$\{env:\w+\}/g, ""), from, job);
  const method = textOf(at(config, "method"))?.toUpperCase() ?? "POST";
  if (!/^(POST|PUT|PATCH)$/.test(method))
    refuse(at(config, "method"), "a url target sends a body; write a module target for this one");
  const headers = headersOf(at(config, "headers"), name, job);
  if (Object.entries(headers ?? {}).some(([key, value]) => /^content-type$/i.test(key) && !/json/i.test(`${value}`))) {
    refuse(at(config, "headers"), "only a JSON body is carried over; write a module target for this one");
  }
  const transform = [at(config, "transformResponse"), at(config, "responseParser")].find(
    (one) => one.value !== undefined,
  );
  const code = (transform && textOf(transform)?.trim()) ?? "text";
  const path = ANSWER_PATH.exec(code)?.[1];
  if (code !== "text" && path === undefined)
    refuse(transform!, "only a plain path such as json.reply is carried over; write a module target for more");
  const answer = path
    ?.replace(/\?\.(?=\[)|\?/g, "")
    .replace(/\[["'](.*?)["']\]/g, ".$1")
    .replace(/^\./, "");
  return {
    url,
    method: method === "POST" ? undefined : method,
    headers,
    body: bodyOf(at(config, "body"), job),
    answer: answer === "" ? "$" : answer,
  };
}

/** A target that calls the user's script as promptfoo would, through a function that the import writes. */
function scriptTarget(id: string, config: Found, name: string, from: Found, job: Job): Table {
  job.features.add("vars");
  const settings = mapTexts(dataOf(config) ?? {}, (text, key) => withoutKey(key, text, name, config, job));
  if (id.startsWith("exec:")) {
    const words = [...settled(id.slice(5), from, job).matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(
      ([word, double, single]) => double ?? single ?? word,
    );
    if (toJson(masked("", words)) !== toJson(words))
      refuse(from, "this command seems to hold a key, which is never copied; have it read a variable");
    return {
      module: addFunction(
        job,
        "providers.mjs",
        name,
        (own) =>
          `export const ${own} = command(${toJson(words)}, ${toJson(fromOutput(job, job.dir))}, ${toJson(settings)});`,
      ),
    };
  }
  const code = codeIn(id.replace(/^python:/, ""))!;
  const file = toJson(fromOutput(job, existing(from, code.file, job.dir)));
  if (!code.python)
    return {
      module: addFunction(
        job,
        "providers.mjs",
        name,
        (own) => `export const ${own} = provider(${file}, ${toJson(settings)});`,
      ),
    };
  return {
    python: addFunction(
      job,
      "providers.py",
      name,
      (own) => `${own} = provider(${file}, ${toJson(code.name ?? "call_api")}, ${toJson(toJson(settings))})`,
    ),
  };
}

/** Adds the target for one provider, unless it is there already, and gives its name. */
export async function addTarget(given: Found, job: Job): Promise<string> {
  const identity = toJson(given.value);
  const known = job.named.get(identity);
  if (known) return known;
  if (isReference(given.value) && /\.(ya?ml|json)$/.test(given.value))
    return addTarget(readData(existing(given, given.value, job.dir), given), job);

  // `{ "openai:gpt-4o": { config } }` is an older spelling.
  const [only, second] = isTable(given.value) && !("id" in given.value) ? entriesOf(given) : [];
  if (only?.[0] === "text") return addTarget(only[1], job);
  const from = only && !second ? only[1] : given;
  const id = only && !second ? only[0] : textOf(isTable(given.value) ? at(given, "id") : given);
  if (!id) refuse(given, "a provider needs an id");
  if (isTable(from.value))
    for (const stranger of strangers(from, ["id", "label", "config"], ["transform", "prompts", "delay", "env"]))
      job.unsupported.add(stranger);

  const script = id.startsWith("exec:") || codeIn(id.replace(/^python:/, ""));
  const web = /^https?(:|$)/.test(id);
  const wish = web
    ? "http"
    : script
      ? script === true
        ? "script"
        : basename(script.file, extname(script.file))
      : id.replace(/^[^:]+:((chat|responses|messages|completion):)?/, "");
  const name = claim(slug(textOf(at(from, "label")) ?? wish, "target"), job.target_names);
  const config = at(from, "config");
  const target =
    id === "echo"
      ? { module: addFunction(job, "providers.mjs", "echo", (own) => `export const ${own} = promptOf;`) }
      : await (web ? urlTarget : script ? scriptTarget : modelTarget)(id, config, name, from, job);
  const issues: Issue[] = [];
  await readTarget(target, issues, []);
  if (issues.length) refuse(from, describeIssues(issues).join("; "));
  job.targets.set(name, target);
  job.named.set(identity, name);
  return name;
}

export async function readProviders(given: Found, job: Job): Promise<string[]> {
  const names: string[] = [];
  for (const item of itemsOf(given)) {
    await attempt(job, async () => {
      const listed = isReference(item.value) && /\.(ya?ml|json)$/.test(item.value);
      names.push(
        ...(listed
          ? await readProviders(readData(existing(item, item.value as string, job.dir), item), job)
          : [await addTarget(item, job)]),
      );
    });
  }
  return [...new Set(names)];
}

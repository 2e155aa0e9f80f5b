import { join, resolve } from "node:path";
import * as z from "zod";
import { displayPath, kindAt } from "../../base/files.ts";
import { isTable, type Table } from "../../base/json.ts";
import type { Issue } from "../../base/problems.ts";
import { suggest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { text } from "../../base/validate.ts";
import { keepText } from "../../base/yaml-text.ts";
import type { TargetSpec } from "../../suite/types.ts";
import { readTarget } from "../../targets/kinds.ts";
import { fail, locate, lookUp, parse, type Place, type Project, under, variableIn } from "./project.ts";
import { any, list } from "./schema.ts";
import { sourceOf } from "./tests.ts";

const NAMES = ["targets.yaml", "targets.yml", ".agentv/targets.yaml", ".agentv/targets.yml"];
const CODING_AGENTS = /^(claude|codex|copilot|pi|vscode|cc-mirror)(-|$)/;
const MODELS = new Map(
  Object.entries({
    azure: "azure",
    "azure-openai": "azure",
    anthropic: "anthropic",
    gemini: "google",
    google: "google",
    "google-gemini": "google",
    openai: "openai",
    openrouter: "openrouter",
  }),
);

const number = z.coerce.number();
const targetSchema = z
  .object({
    ...Object.fromEntries(
      "provider use_target judge_target grader_target model deployment endpoint resource base_url version api_version command command_template cwd files_format attachments_format fixtures execution_traces source_target suite variant"
        .split(" ")
        .map((key) => [key, text]),
    ),
    name: any,
    api_key: any,
    workspace_template: any,
    verbose: any,
    response: z.string(),
    api_format: z.enum(["chat", "responses"]),
    fallback_targets: z.array(text),
    provider_batching: z.union([z.boolean(), z.stringbool()]),
    workers: number.int().min(1),
    temperature: number,
    max_output_tokens: number,
    thinking_budget: number,
    timeout_seconds: number,
    healthcheck: z
      .object({ command: text, command_template: text, url: text, cwd: text, timeout_seconds: number })
      .partial(),
  })
  .partial();

/** A target's keys in snake_case, with their variables filled in. The key's own variable is left for the call to read. */
function settled(project: Project, given: Table, at: Place): Table {
  const entries = Object.entries(keepText(given, "response", "model", "version", "api_version")).map(
    ([typed, value]) => {
      const key = typed.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
      const name = key === "api_key" ? undefined : variableIn(value);
      const inside = !name && key !== "response" && typeof value === "string" && /\$\{\{\s*(\w+)/.exec(value)?.[1];
      if (inside && key !== "api_key") {
        const cure = key.startsWith("command") ? `in a command, write $${inside}` : "put all of it in one variable";
        fail(project, under(at, typed), `a variable is filled in only as a whole value; ${cure}`);
      }
      if (!name) return [key, isTable(value) ? settled(project, value, under(at, typed)) : value];
      if (!project.env[name] && !/version$|^(cwd|log_dir|workspace_template)$/.test(key))
        fail(project, under(at, typed), `${name} is not set; export it, or put it in .env`);
      return [key, project.env[name] || undefined];
    },
  );
  return Object.fromEntries(entries);
}

function modelSpec(project: Project, provider: string, keys: any, at: Place): TargetSpec | undefined {
  const api_key_env = variableIn(keys.api_key);
  if (keys.api_key && !api_key_env)
    return fail(
      project,
      under(at, "api_key"),
      "a key does not belong in a file; put it in .env, and write ${{ ITS_NAME }} here",
    );
  const model = keys.deployment ?? keys.model ?? (provider === "google" ? "gemini-2.5-flash" : undefined);
  if (!model) return fail(project, under(at, "model"), "missing; name the model");
  let base_url: string | undefined = (keys.endpoint ?? keys.base_url ?? keys.resource)?.replace(/\/+$/, "");
  if (provider === "azure" && base_url && !base_url.includes("/")) base_url = `https://${base_url}.openai.azure.com`;
  if (provider === "openai" && base_url && !/\/v1$|\/openai\/deployments\/|\?/.test(base_url)) base_url += "/v1";
  const budget_tokens = keys.thinking_budget;
  return {
    model: `${provider}:${model}`,
    api_key_env,
    base_url,
    wire: keys.api_format ?? (provider === "openai" ? "chat" : undefined),
    api_version: provider === "azure" ? (keys.version ?? keys.api_version) : undefined,
    temperature: keys.temperature,
    max_tokens: keys.max_output_tokens,
    params: budget_tokens && provider === "anthropic" ? { thinking: { type: "enabled", budget_tokens } } : undefined,
  };
}

function guidelinesOf(project: Project): unknown {
  const file = lookUp(project, ".agentv/config.yaml");
  const config = file && sourceOf(project, file)?.data;
  return (isTable(config) && config.guideline_patterns) || undefined;
}

function specOf(project: Project, keys: any, suite: string, at: Place): TargetSpec | undefined {
  const provider = (keys.provider ?? "").toLowerCase();
  if (MODELS.has(provider)) return modelSpec(project, MODELS.get(provider)!, keys, at);
  if (provider === "mock") return { mock: keys.response ?? '{"answer":"This is the mock target\'s reply."}' };
  if (provider === "cli") {
    const check = keys.healthcheck;
    const shell = keys.command ?? keys.command_template ?? fail(project, under(at, "command"), "missing; add it");
    return (
      shell && {
        shell,
        cwd: keys.cwd,
        timeout_s: keys.timeout_seconds,
        batch: keys.provider_batching,
        files_format: keys.files_format ?? keys.attachments_format,
        guidelines: shell.includes("{GUIDELINES}") ? guidelinesOf(project) : undefined,
        healthcheck: check && {
          shell: check.command ?? check.command_template,
          url: check.url,
          cwd: check.cwd,
          timeout_s: check.timeout_seconds,
        },
      }
    );
  }
  if (provider === "replay") {
    const key = keys.execution_traces ? "execution_traces" : "fixtures";
    const replay = keys[key]
      ? locate(project, keys[key], under(at, key))
      : fail(project, under(at, key), "missing; add it");
    return replay
      ? { replay, suite: keys.suite ?? suite, source: keys.source_target, variant: keys.variant }
      : undefined;
  }
  const message = CODING_AGENTS.test(provider)
    ? `the coding-agent provider ${quote(provider)} is not supported; use \`provider: cli\` with a command that runs it on {PROMPT_FILE} and writes {OUTPUT_FILE}`
    : `${provider ? `unknown provider ${quote(provider)}` : "missing"}; ${suggest(provider, [...MODELS.keys(), "cli", "mock", "replay"])}`;
  return fail(project, under(at, "provider"), message);
}

export interface Targets {
  specs: Record<string, TargetSpec>;
  /** What a target says of the run: how many at once, and the folder to work in. */
  extras: Map<string, { workers?: number; template?: unknown; at: Place; unread: Project["unread"] }>;
}

/** The first targets.yaml found. What is wrong with a target stays in its spec, as `problems`, until it is used. */
export async function readTargets(project: Project, suite: string, given: string | undefined): Promise<Targets> {
  const folders = given === undefined ? project.folders : [given];
  const file = [
    ...(given ? [given] : []),
    ...folders.flatMap((folder) => NAMES.map((name) => join(folder, name))),
  ].find((path) => kindAt(path) === "file");
  if (given && !file)
    project.problems.add(`--targets: ${displayPath(resolve(given))}: no targets.yaml here; correct the path`);
  const source = file && sourceOf(project, file);
  const top = source ? { source, path: [] } : undefined;
  const entries = (top && parse(project, z.object({ targets: list }), top.source.data, top)?.targets) ?? [];

  const written = new Map<string, { table: Table; at: Place }>();
  for (const [index, table] of entries.entries()) {
    const at = under(top!, "targets", index);
    const name = parse(project, z.object({ name: text }), keepText(table, "name"), at, true)?.name;
    if (name && written.has(name)) fail(project, under(at, "name"), `${quote(name)} is defined twice; rename one`);
    else if (name) written.set(name, { table: table as Table, at });
  }

  const extras: Targets["extras"] = new Map();
  async function resolved(name: string, trail: string[]): Promise<TargetSpec> {
    const { table, at } = written.get(name)!;
    const own = { ...project, problems: new Set<string>(), unread: new Map() };
    const plain = settled(own, table, at);
    const keys: any =
      !own.problems.size && parse(own, targetSchema, plain, at, CODING_AGENTS.test(`${plain.provider}`));
    async function other(next: string, key: string): Promise<TargetSpec | undefined> {
      if (!written.has(next))
        return fail(own, under(at, key), `no target is named ${quote(next)}; ${suggest(next, written.keys())}`);
      if ([...trail, name].includes(next))
        return key === "use_target" ? fail(own, under(at, key), "goes round in a circle") : undefined;
      const found = await resolved(next, [...trail, name]);
      for (const problem of (found.problems as string[]) ?? []) own.problems.add(problem);
      return found;
    }
    let spec =
      keys &&
      (keys.use_target ? await other(keys.use_target, "use_target") : specOf(own, { ...plain, ...keys }, suite, at));
    const issues: Issue[] = [];
    // A model's keys are checked when it is made, which spares every other run the loading of its wires.
    if (spec?.shell && !keys.use_target) await readTarget(spec, issues, []);
    for (const { message } of issues) fail(own, at, message);
    const judge = keys?.grader_target ?? keys?.judge_target ?? spec?.judge;
    const spares: TargetSpec[] = [];
    for (const next of keys?.fallback_targets ?? [])
      spares.push(...[(await other(next, "fallback_targets")) ?? []].flat());
    if (spec && spares.length) spec = { fallback: [spec, ...spares].map(({ judge: _judge, ...each }) => each) };
    const aliased = extras.get(keys?.use_target);
    extras.set(name, {
      workers: keys?.workers ?? aliased?.workers,
      template: plain.workspace_template,
      at,
      unread: own.unread,
    });
    return own.problems.size ? { problems: [...own.problems] } : { ...spec, judge };
  }
  const specs: [string, TargetSpec][] = [];
  for (const name of written.keys()) specs.push([name, await resolved(name, [])]);
  return { specs: Object.fromEntries(specs), extras };
}

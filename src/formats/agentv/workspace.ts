import { dirname, resolve } from "node:path";
import * as z from "zod";
import { kindAt } from "../../base/files.ts";
import { isTable, type Table } from "../../base/json.ts";
import type { Issue } from "../../base/problems.ts";
import { commandOf } from "../../base/shell.ts";
import { table, text } from "../../base/validate.ts";
import { keepText } from "../../base/yaml-text.ts";
import { checkWorkspace, HOOKS } from "../../suite/workspace.ts";
import { fail, fromEval, locate, lookUp, parse, type Place, type Project, under } from "./project.ts";
import { any, list, words } from "./schema.ts";
import { sourceOf } from "./tests.ts";

const hook = z
  .object({
    command: words,
    script: words,
    cwd: text,
    timeout_ms: z.number().positive(),
    reset: z.enum(["none", "fast", "strict"]),
  })
  .partial();
const hooks = z
  .object({ before_all: hook, before_each: hook, after_each: hook, after_all: hook, enabled: z.boolean() })
  .partial();
const ancestor = z.int().min(0);
const sparse = z.array(text);
const repoSchema = z
  .object({
    path: text,
    repo: text,
    commit: text,
    base_commit: text,
    ancestor,
    sparse,
    source: z.object({ type: any, url: text, path: text }).partial(),
    checkout: z.object({ ref: text, ancestor }).partial(),
    clone: z.object({ sparse }).partial(),
  })
  .partial();

const schema = hooks
  .extend({
    template: text,
    isolation: z.enum(["shared", "per_test"]),
    mode: z.enum(["pooled", "temp", "static"]),
    path: text,
    repos: list,
    hooks: table,
    reset: z.object({ strategy: z.enum(["none", "hard", "recreate"]), after_each: z.boolean() }).partial(),
    env: z
      .object({ required_commands: z.array(text), required_python_modules: z.array(z.string().regex(/^[\w.]+$/)) })
      .partial(),
    docker: any,
  })
  .partial();

/** A table of hooks, in the keys of our own `workspace`. */
export function hooksOf(project: Project, given: unknown, at: Place, from = project.dir): Table {
  const read = parse(project, hooks, given, at) ?? {};
  const found: Table = {};
  for (const name of read.enabled === false ? [] : HOOKS) {
    const { script, command = script, cwd, timeout_ms, reset = "none" } = read[name] ?? {};
    if (reset !== "none") found.reset = reset === "fast" ? "changes" : "all";
    if (!command) continue;
    const folder = cwd ? locate(project, cwd, under(at, name, "cwd"), "folder", from) : from;
    found[name] = {
      command: typeof command === "string" ? commandOf(command) : command,
      cwd: folder && fromEval(project, folder),
      timeout_s: timeout_ms && timeout_ms / 1000,
    };
  }
  return found;
}

function repoOf(project: Project, given: unknown, at: Place, from: string): Table[] {
  if (isTable(given)) keepText(keepText(given, "commit", "base_commit").checkout, "ref");
  const repo = parse(project, repoSchema, given, at);
  if (!repo) return [];
  const named = repo.repo ?? repo.source?.url ?? repo.source?.path;
  if (!named) return fail(project, at, "names no repository; add `repo`") ?? [];
  const local = kindAt(resolve(from, named)) ? resolve(from, named) : lookUp(project, named, "folder", from);
  const hosted = repo.repo && /^\w[\w-]*\/[\w.-]+$/.test(named) ? `https://github.com/${named}.git` : named;
  return [
    {
      source: local ? fromEval(project, local) : hosted,
      path: repo.path,
      ref: repo.commit ?? repo.base_commit ?? repo.checkout?.ref,
      ancestor: repo.ancestor ?? repo.checkout?.ancestor,
      sparse: repo.sparse ?? repo.clone?.sparse,
    },
  ];
}

/** A `workspace`, or the file that holds one, as our own table. */
export function workspaceOf(project: Project, given: unknown, at: Place, from = project.dir): Table | undefined {
  if (typeof given === "string" && at.path.length) {
    const file = locate(project, given, at);
    const source = file && sourceOf(project, file);
    return source ? workspaceOf(project, source.data, { source, path: [] }, dirname(file)) : undefined;
  }
  const read = parse(project, schema, given, at);
  if (!read) return undefined;
  if (read.docker)
    return fail(
      project,
      under(at, "docker"),
      "Docker workspaces are not supported; use a `template`, and put `docker run` in the target's command",
    );
  const template = read.template && locate(project, read.template, under(at, "template"), "folder", from);
  const modules = read.env?.required_python_modules;
  const workspace: Table = {
    template: template && fromEval(project, template),
    path: read.path && fromEval(project, resolve(from, read.path)),
    isolation: read.isolation === "per_test" ? "per_trial" : read.isolation,
    repos: read.repos?.flatMap((repo, index) => repoOf(project, repo, under(at, "repos", index), from)),
    reset: read.reset?.after_each && read.reset.strategy !== "none" ? "all" : undefined,
    programs: read.env?.required_commands,
    probe: modules?.length ? { command: ["python3", "-c", `import ${modules.join(", ")}`] } : undefined,
    ...hooksOf(project, Object.fromEntries(HOOKS.map((name) => [name, read[name]])), at, from),
    ...hooksOf(project, read.hooks ?? {}, under(at, "hooks"), from),
  };
  const issues: Issue[] = [];
  checkWorkspace(workspace, project.dir, issues, []);
  for (const { message, path } of issues) fail(project, under(at, ...path), message);
  return Object.fromEntries(Object.entries(workspace).filter(([, value]) => value !== undefined));
}

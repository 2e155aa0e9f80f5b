import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, parse, relative, resolve } from "node:path";
import { displayPath, kindAt } from "../base/files.ts";
import { collect, SpecError } from "../base/problems.ts";
import { runProcess } from "../base/process.ts";
import { quote } from "../base/text.ts";
import { parseToml } from "../base/toml.ts";
import { loadSuite } from "../formats/load.ts";
import { parseTools } from "../formats/toml/tools.ts";
import { answerers } from "../run/cast.ts";
import { makePlan, type Plan } from "../run/plan.ts";
import { configFor } from "../run/prepare.ts";
import { adopt } from "../run/resume.ts";
import { storedCase } from "../run/select.ts";
import type { Session } from "../run/session.ts";
import { findRun } from "../run/store.ts";
import type { Config } from "../settings/schema.ts";
import type { Suite } from "../suite/types.ts";
import type { EvaluateOptions } from "./index.ts";

/** One commit, read without touching the work tree. */
interface Commit {
  name: string;
  id: string;
  read(path: string): Promise<string | undefined>;
  list(folder: string): Promise<string[]>;
}

async function openCommit(name: string, cwd: string): Promise<Commit> {
  const git = (...args: string[]) =>
    runProcess({ command: ["git", ...args], cwd, env: process.env, timeout_ms: 60_000 });
  const found = await git("rev-parse", "--verify", "--end-of-options", `${name}^{commit}`);
  if (found.code !== 0) {
    const outside = /not a git repository/i.test(found.stderr) && `${displayPath(cwd)} is not in a git repository`;
    const unknown = `git has no revision ${quote(name)}; in a shallow clone, fetch it first`;
    throw new SpecError(`--baseline git:${name}: ${found.fault ? `git ${found.fault}` : outside || unknown}`);
  }
  const id = found.stdout.trim();
  // Git holds a link as its target's name, so links are followed here first.
  const place = (path: string): string =>
    `./${relative(realpathSync(cwd), kindAt(path) ? realpathSync(path) : path).replaceAll("\\", "/")}`;
  return {
    name,
    id,
    async read(path) {
      const { code, stdout } = await git("cat-file", "blob", `${id}:${place(path)}`);
      return code === 0 ? stdout.replace(/^\ufeff/, "") : undefined;
    },
    list: async (folder) =>
      (await git("ls-tree", "-z", "--name-only", id, `${place(folder)}/`)).stdout
        .split("\0")
        .map((path) => basename(path)),
  };
}

/** Today's settings, with the model and its parameters as the commit had them. Access and limits stay today's. */
async function configAt(commit: Commit, { config, suite }: Plan, options: EvaluateOptions): Promise<Config> {
  const scratch = mkdtempSync(join(tmpdir(), "validia-baseline-"));
  const mirror = (path: string): string => join(scratch, relative(parse(path).root, path));
  async function copy(path: string): Promise<string> {
    const text = await commit.read(path);
    if (text === undefined) return path;
    mkdirSync(dirname(mirror(path)), { recursive: true });
    writeFileSync(mirror(path), text);
    return mirror(path);
  }
  try {
    for (const folder of new Set([config.cwd, dirname(suite.path)])) {
      mkdirSync(mirror(folder), { recursive: true });
      for (const name of await commit.list(folder))
        if (/^(validia(\..+)?|pyproject)\.toml$/.test(name)) await copy(join(folder, name));
    }
    const given = async (path?: string): Promise<string | undefined> => path && copy(resolve(config.cwd, path));
    const env = { ...config.env, VALIDIA_CONFIG: await given(config.env.VALIDIA_CONFIG) };
    const old = await configFor(mirror(dirname(suite.path)), {
      ...options,
      cwd: mirror(config.cwd),
      config: await given(options.config),
      env,
    });
    const {
      model = config.settings.model,
      temperature,
      max_tokens,
      effort,
      params,
      targets,
      providers: before,
    } = old.settings;
    const providers = { ...before };
    for (const [name, today] of Object.entries(config.settings.providers))
      providers[name] = { ...today, params: before[name]?.params };
    const settings = { ...config.settings, model, temperature, max_tokens, effort, params, providers };
    return { ...config, settings: { ...settings, targets: { ...settings.targets, ...targets } } };
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    throw new SpecError(error.problems.map((problem) => `at ${commit.name}: ${problem}`));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Today's cases, under the commit's prompt and tools. */
async function suiteAt(commit: Commit, today: Suite): Promise<Suite> {
  const text = today.path.endsWith(".toml") ? await commit.read(today.path) : undefined;
  const old = text === undefined ? {} : parseToml(text, `${commit.name}:${displayPath(today.path)}`).data;
  async function file(
    key: "prompt" | "tools",
    fallback: string | undefined,
  ): Promise<{ path: string; text: string } | undefined> {
    const path = typeof old[key] === "string" ? resolve(dirname(today.path), old[key]) : text === undefined && fallback;
    if (!path) return undefined;
    const content = await commit.read(path);
    if (content === undefined)
      throw new SpecError(`--baseline git:${commit.name}: that revision has no ${displayPath(path)}`);
    return { path, text: content };
  }
  const [prompt, tools] = [await file("prompt", today.prompt_file), await file("tools", today.tools_file)];
  const suite = prompt ? await loadSuite(today.path, { prompt }) : today;
  const target = text === undefined ? suite.target : (old.target as string | undefined);
  return {
    ...suite,
    target,
    tools: tools ? parseTools(tools.text, `${commit.name}:${displayPath(tools.path)}`) : suite.tools,
  };
}

/** For each plan, one that runs a git revision's prompt and model settings on the same cases, under the same judges. */
export async function plansAt(
  revision: string,
  plans: Plan[],
  options: EvaluateOptions,
  session: Session,
): Promise<Plan[]> {
  const made = new Map<string, Promise<Plan>>();
  async function planAt(plan: Plan): Promise<Plan> {
    const commit = await openCommit(revision, dirname(plan.suite.path));
    const stage = { suite: await suiteAt(commit, plan.suite), config: await configAt(commit, plan, options), session };
    const [models, targets] = [[options.model ?? []].flat(), [options.target ?? []].flat()];
    const roles = answerers(stage, [...new Set(models)], [...new Set(targets)]);
    const role = roles[plans.filter((other) => other.suite === plan.suite).indexOf(plan)] ?? roles[0];
    if (plan.targets.size && !role?.spec.model) {
      throw new SpecError(
        `--baseline git: reruns a prompt and its model, not an agent's code; run ${revision} itself, and name that run`,
      );
    }
    const cases = new Map(stage.suite.cases.map((item) => [item.id, item]));
    const base = await makePlan(
      stage,
      role,
      plan.cases.map(({ id }) => storedCase(cases.get(id)!)),
      options,
    );
    const { judges, self_judged, reps, batch, filtered } = plan.info;
    base.judges = plan.judges;
    Object.assign(base.info, {
      name: `${base.info.name}@${revision}`,
      revision: commit.id,
      bars: {},
      judges,
      self_judged,
      reps,
      batch,
      filtered,
    });
    base.cases = base.cases.map((item) => ({ ...item, fail_under: undefined }));
    if (plan.resumes) {
      const { output, suite, config, resumes } = plan;
      const query = { output, cwd: config.cwd, suite: suite.path, model: base.info.model, revision: commit.id };
      const earlier = await collect([], () =>
        findRun("last", { ...query, where: (info) => info.started_ms === resumes.info.started_ms }),
      );
      if (earlier) adopt(base, earlier);
    }
    return base;
  }
  // Several prompts on one model share one baseline.
  return Promise.all(
    plans.map((plan) => {
      const key = `${plan.suite.path}\0${plan.info.model}`;
      if (!made.has(key)) made.set(key, planAt(plan));
      return made.get(key)!;
    }),
  );
}

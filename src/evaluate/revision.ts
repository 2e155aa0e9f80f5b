import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, parse, relative, resolve } from "node:path";
import { displayPath, readText } from "../base/files.ts";
import { collect, SpecError } from "../base/problems.ts";
import { some } from "../base/text.ts";
import { parseToml } from "../base/toml.ts";
import { loadSuite } from "../formats/load.ts";
import { parseTools } from "../formats/toml/tools.ts";
import { answerers, formerRole } from "../run/cast.ts";
import { makePlan, type Plan } from "../run/plan.ts";
import { configFor } from "../run/prepare.ts";
import { adopt } from "../run/resume.ts";
import { storedCases } from "../run/select.ts";
import type { Session } from "../run/session.ts";
import { findRun } from "../run/store.ts";
import type { Config } from "../settings/schema.ts";
import type { Suite } from "../suite/types.ts";
import { type Commit, openCommit } from "./commit.ts";
import type { EvaluateOptions } from "./index.ts";

const SETTINGS_FILE = /^(validia(\..+)?|pyproject)\.toml$/;

/** Today's settings, with the model and its parameters as the commit had them. Access and limits stay today's. */
async function configAt(
  commit: Commit,
  { config, suite }: Plan,
  former: string,
  options: EvaluateOptions,
): Promise<Config> {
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
    const had = new Set<string>();
    for (const folder of new Set([config.cwd, dirname(former)])) {
      mkdirSync(mirror(folder), { recursive: true });
      for (const name of (await commit.list(folder)).filter((one) => SETTINGS_FILE.test(one))) {
        had.add(name);
        await copy(join(folder, name));
      }
    }
    // A profile that the commit lacks, being new or kept out of git, counts for both runs as a flag does.
    for (const [today, then] of [
      [config.cwd, config.cwd],
      [dirname(suite.path), dirname(former)],
    ] as const) {
      for (const name of readdirSync(today).filter((one) => /^validia\..+\.toml$/.test(one) && !had.has(one)))
        copyFileSync(join(today, name), join(mirror(then), name));
    }
    const given = async (path?: string): Promise<string | undefined> => path && copy(resolve(config.cwd, path));
    const env = { ...config.env, VALIDIA_CONFIG: await given(config.env.VALIDIA_CONFIG) };
    const old = await configFor(mirror(dirname(former)), {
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

/** Where the commit had this suite, or at least its prompt; undefined where the suite is newer. */
async function formerPath(commit: Commit, { path, prompt_file }: Suite): Promise<string | undefined> {
  const had = async (file?: string): Promise<boolean> => file !== undefined && (await commit.read(file)) !== undefined;
  if (await had(path)) return path;
  // Suite files are often so alike that git pairs the wrong ones, so the prompt's move is the better guide.
  const prompt = prompt_file && (await commit.movedFrom(prompt_file));
  const beside = prompt && resolve(dirname(prompt), relative(dirname(prompt_file), path));
  if (await had(beside)) return beside;
  const moved = await commit.movedFrom(path);
  if (moved || (await had(prompt_file))) return moved ?? path;
  const gone = (await commit.missing()).find((file) => basename(file) === basename(path));
  if (!gone) return undefined;
  throw new SpecError(
    `--baseline git:${commit.name}: that revision has no ${displayPath(path)}; if it was ${displayPath(gone)}, tell git with \`git add -A\``,
  );
}

/** Today's cases, under the commit's prompt and tools. */
async function suiteAt(commit: Commit, today: Suite, former: string): Promise<Suite> {
  const text = former.endsWith(".toml") ? await commit.read(former) : undefined;
  const old = text === undefined ? {} : parseToml(text, `${commit.name}:${displayPath(former)}`).data;
  async function file(
    key: "prompt" | "tools",
    fallback: string | undefined,
  ): Promise<{ path: string; text: string } | undefined> {
    const path = typeof old[key] === "string" ? resolve(dirname(former), old[key]) : text === undefined && fallback;
    if (!path) return undefined;
    const content = await commit.read(path);
    if (content === undefined) {
      throw new SpecError(
        `--baseline git:${commit.name}: that revision has no ${displayPath(path)}; commit it, or name a stored run`,
      );
    }
    // Git keeps LF where Windows checks out CRLF, which is no change to the prompt.
    return {
      path,
      text: fallback && readText(fallback).includes("\r\n") ? content.replace(/\r?\n/g, "\r\n") : content,
    };
  }
  const [prompt, tools] = [await file("prompt", today.prompt_file), await file("tools", today.tools_file)];
  const problems: string[] = [];
  const suite = prompt ? await collect(problems, () => loadSuite(today.path, { prompt })) : today;
  if (!suite) throw new SpecError(problems.map((problem) => `with the prompt of ${commit.name}: ${problem}`));
  const before = tools && parseTools(tools.text, `${commit.name}:${displayPath(tools.path)}`);
  if (text === undefined) return { ...suite, tools: before ?? suite.tools };
  // What the suite did not have then is part of the change, so the baseline goes without it.
  return {
    ...suite,
    ...(!prompt && { prompt: undefined, prompt_file: undefined }),
    target: old.target as string | undefined,
    tools: before ?? (suite.tools && []),
  };
}

/** For each plan, one that runs a git revision's prompt and model settings on the same cases, under the same judges. */
export async function plansAt(
  revision: string,
  plans: Plan[],
  options: EvaluateOptions,
  session: Session,
): Promise<(Plan | undefined)[]> {
  const made = new Map<string, Promise<Plan | undefined>>();
  async function planAt(plan: Plan): Promise<Plan | undefined> {
    const commit = await openCommit(revision, dirname(plan.suite.path));
    const former = await formerPath(commit, plan.suite);
    if (!former) return undefined;
    const stage = {
      suite: await suiteAt(commit, plan.suite, former),
      config: await configAt(commit, plan, former, options),
      session,
    };
    const [models, targets] = [[options.model ?? []].flat(), [options.target ?? []].flat()];
    const roles = answerers(stage, [...new Set(models)], [...new Set(targets)]);
    const role =
      options.baseline === undefined && plan.info.baseline?.same_target
        ? formerRole(stage, plan.info)
        : (roles[plans.filter((other) => other.suite === plan.suite).indexOf(plan)] ?? roles[0]);
    if (plan.targets.size && !role?.spec.model) {
      throw new SpecError(
        `--baseline git: reruns a prompt and its model, not an agent's code; run ${revision} itself, and name that run`,
      );
    }
    const cases = new Map(stage.suite.cases.map((item) => [item.id, item]));
    const base = await makePlan(stage, role, storedCases(plan.cases.map(({ id }) => cases.get(id)!)), options);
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
  const baselines = await Promise.all(
    plans.map((plan) => {
      const key = `${plan.suite.path}\0${plan.info.model}`;
      if (!made.has(key)) made.set(key, planAt(plan));
      return made.get(key)!;
    }),
  );
  // A change that adds a suite must not stop the others being compared; but to compare nothing is no pass.
  const fresh = [...new Set(plans.filter((_, at) => !baselines[at]).map((plan) => plan.info.suite))];
  const lacks = `--baseline git:${revision}: that revision has no ${some(fresh)}`;
  if (!baselines.some(Boolean)) throw new SpecError(`${lacks}, so there is nothing to compare; run without --baseline`);
  if (fresh.length) session.emit({ type: "note", message: `${lacks}, which only its own bars will gate` });
  return baselines;
}

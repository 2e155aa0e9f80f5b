import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, parse, relative, resolve } from "node:path";
import type { Config } from "../../config/schema.ts";
import { configFor, type RunOptions } from "../../engine/options.ts";
import type { Plan } from "../../engine/plan/plan.ts";
import { displayPath, kindAt, readText } from "../../lib/files.ts";
import { SpecError } from "../../lib/problems.ts";
import { PROVIDERS } from "../../targets/model/providers.ts";
import type { Commit } from "./commit.ts";

const SETTINGS_FILE = /^(validia(\..+)?|pyproject)\.toml$/;

/** Today's settings, with the model, its parameters and its endpoint as the commit had them. Limits stay today's. */
export async function configAt(
  commit: Commit,
  { config, suite }: Plan,
  former: string,
  options: RunOptions,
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
    for (const [name, today] of Object.entries(config.settings.providers)) {
      const then = before[name];
      // Another address may be another model, and takes the key and headers that went with it.
      // One that is set in a file which the commit lacks counts for both runs.
      const file = join(config.dirOf(`providers.${name}.base_url`), "validia.toml");
      const moved =
        then?.base_url !== today.base_url &&
        (then?.base_url || (PROVIDERS.has(name) && (await commit.read(file)) !== undefined));
      providers[name] = moved ? { ...then, timeout_s: today.timeout_s } : { ...today, params: then?.params };
    }
    const settings = { ...config.settings, model, temperature, max_tokens, effort, params, providers };
    return { ...config, settings: { ...settings, targets: { ...settings.targets, ...targets } } };
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    throw new SpecError(error.problems.map((problem) => `at ${commit.name}: ${problem}`));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Both runs take `.env` files and another tool's file of targets as they are today, so a change of model there would go unseen. */
export async function refuseUnreadChanges(commit: Commit, { config, suite }: Plan): Promise<void> {
  const dotenvs = (await commit.list(config.cwd)).filter((name) =>
    /^\.env(\.(?!example|sample|template).+)?$/.test(name),
  );
  const settings = (text: string): string =>
    String(text.match(/^(export +)?(VALIDIA_(?!RUN_|JUDGE_)|\w+_MODEL\b).*\S/gm));
  const words = (text: string): string => text.replace(/\s+/g, " ");
  const files = [
    ...dotenvs.map((name) => [join(config.cwd, name), settings] as const),
    ...(suite.files ?? []).filter((file) => /\btargets\.ya?ml$/.test(file)).map((file) => [file, words] as const),
  ];
  for (const [file, part] of files) {
    const then = await commit.read(file);
    if (then !== undefined && part(then) !== part(kindAt(file) ? readText(file) : ""))
      throw new SpecError(
        `--baseline git:${commit.name}: ${displayPath(file)} has changed, and only today's can be used; run that revision itself, and name that run`,
      );
  }
}

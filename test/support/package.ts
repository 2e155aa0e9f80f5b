import { copyFileSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { $ } from "bun";
import { project, ROOT } from "./cli.ts";

export function once(make) {
  let made;
  return () => (made ??= make());
}

/** The working tree as a new git repository, with nothing installed or built. */
export const repository = once(async () => {
  const dir = project();
  for (const name of (await $`git ls-files -z --cached --others --exclude-standard`.cwd(ROOT).text()).split("\0")) {
    if (!name || !existsSync(join(ROOT, name))) continue;
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    copyFileSync(join(ROOT, name), join(dir, name));
  }
  await $`git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm all`.cwd(dir);
  return dir;
});

export const tarball = once(async () => {
  const dir = project();
  return join(dir, (await $`npm pack --json --pack-destination ${dir}`.cwd(ROOT).json())[0].filename);
});

/** A new project after an install command, which gets our own environment for the registry's sake. */
export async function installed(...command) {
  const dir = project({ "package.json": '{ "type": "module" }' });
  const { exitCode, stdout, stderr } = await $`${command}`.cwd(dir).nothrow().quiet();
  if (exitCode) throw new Error(`${command.join(" ")} failed\n${stdout}${stderr}`);
  return dir;
}

export const fromTarball = once(async () => installed("npm", "install", await tarball()));

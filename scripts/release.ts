// `npm run release [-- NAME...]` writes release/: an archive for each platform, the npm package, install.sh and checksums.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { $ } from "bun";
import { zipSync } from "fflate";
import { buildBinary, ROOT } from "./build.ts";

export const PLATFORMS = [
  "linux-x64",
  "linux-arm64",
  "linux-x64-musl",
  "linux-arm64-musl",
  "darwin-x64",
  "darwin-arm64",
  "windows-x64",
] as const;

const TEXTS = ["LICENSE", "NOTICES.md"];

const pack = async (spec: string, folder: string): Promise<{ filename: string; integrity: string }> =>
  (await $`npm pack ${spec} --json --pack-destination ${folder}`.json())[0];

/** Bun for another platform, from npm and held to the lockfile. Left to itself, Bun would download one unchecked. */
async function runtimeFor(platform: string, suffix: string): Promise<string> {
  const name = `@oven/bun-${platform.replace("arm64", "aarch64")}`;
  const { version, integrity } = (await Bun.file(join(ROOT, "package-lock.json")).json()).packages[
    `node_modules/${name}`
  ];
  if (version !== Bun.version) throw new Error(`this is Bun ${Bun.version}, not ${version}; use npm run release`);
  const folder = join(ROOT, ".cache/runtimes", `${platform}-${version}`);
  const runtime = join(folder, `bun${suffix}`);
  if (existsSync(runtime)) return runtime;
  mkdirSync(folder, { recursive: true });
  const packed = await pack(`${name}@${version}`, folder);
  if (packed.integrity !== integrity) throw new Error(`${name} does not match package-lock.json`);
  await $`tar -xzf ${packed.filename} && rm ${packed.filename}`.cwd(folder);
  renameSync(join(folder, "package/bin", basename(runtime)), runtime);
  return runtime;
}

/** Names hold no version, so that a link to the latest release's archive never changes. */
async function archive(platform: (typeof PLATFORMS)[number], out: string): Promise<void> {
  const windows = platform.startsWith("windows");
  const [suffix, stage] = [windows ? ".exe" : "", join(out, platform)];
  const files = [`validia${suffix}`, ...TEXTS];
  const executablePath = await runtimeFor(platform, suffix);
  await buildBinary(join(stage, files[0]!), { target: `bun-${platform}`, executablePath });
  for (const name of TEXTS) copyFileSync(join(ROOT, name), join(stage, name));
  const packed = windows
    ? zipSync(Object.fromEntries(files.map((name) => [name, readFileSync(join(stage, name))])), { level: 9 })
    : Bun.gzipSync(await $`tar --owner=0 --group=0 --numeric-owner -cf - ${files}`.cwd(stage).arrayBuffer(), {
        level: 9,
        library: "libdeflate",
      });
  await Bun.write(join(out, `validia-${platform}${windows ? ".zip" : ".tar.gz"}`), packed);
  rmSync(stage, { recursive: true });
}

/** `repository` is OWNER/NAME on GitHub, which the released install.sh then downloads from by default. */
export async function release(out: string, names: string[], repository = ""): Promise<void> {
  const known = [...PLATFORMS, "package" as const];
  const unknown = names.find((name) => !(known as string[]).includes(name));
  if (unknown) throw new Error(`cannot build ${unknown}; choose from ${known.join(", ")}`);
  rmSync(out, { recursive: true, force: true });
  mkdirSync(out, { recursive: true });
  for (const name of known.filter((name) => !names.length || names.includes(name))) {
    if (name === "package") renameSync(join(out, (await pack(ROOT, out)).filename), join(out, "validia.tgz"));
    else await archive(name, out);
  }
  const installer = readFileSync(join(ROOT, "install.sh"), "utf8");
  await Bun.write(join(out, "install.sh"), installer.replace('repo=""', `repo="${repository}"`));
  const sum = (name: string): string => `${Bun.SHA256.hash(readFileSync(join(out, name)), "hex")}  ${name}\n`;
  await Bun.write(join(out, "SHA256SUMS"), readdirSync(out).sort().map(sum).join(""));
}

if (import.meta.main) {
  const out = join(ROOT, "release");
  await release(out, process.argv.slice(2), process.env.GITHUB_REPOSITORY);
  for (const name of readdirSync(out).sort())
    console.log(`${(Bun.file(join(out, name)).size / 1e6).toFixed(1).padStart(5)} MB  release/${name}`);
}

import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { ROOT } from "./cli.ts";
import { virtualenv } from "./python.ts";

/**
 * A folder whose lib/ holds what a musl build needs, made on first use. Debian has no libstdc++ for musl, but NumPy's
 * musllinux wheel carries Alpine's. That one needs a newer musl than Debian 12's, so the loader is Debian 13's.
 */
export async function muslRoot(cpu: "x86_64" | "aarch64"): Promise<string> {
  const root = join(ROOT, ".cache", `musl-${cpu}`);
  if (existsSync(join(root, "complete"))) return root;
  rmSync(root, { recursive: true, force: true });
  mkdirSync(join(root, "lists/partial"), { recursive: true });

  const query = ["--format", "$(REPO_URI)", "Label: Debian"];
  const [mirror] = (await $`apt-get indextargets ${query}`.text()).split("\n");
  writeFileSync(join(root, "sources.list"), `deb ${mirror} trixie main\n`);
  const architecture = cpu === "x86_64" ? "amd64" : "arm64";
  const apt = Object.entries({
    "Dir::Etc::SourceList": join(root, "sources.list"),
    "Dir::Etc::SourceParts": "-",
    "Dir::State::Lists": join(root, "lists"),
    "Dir::Cache": root,
    "APT::Architecture": architecture,
    "APT::Architectures": architecture,
  }).map(([key, value]) => `-o${key}=${value}`);
  await $`apt-get ${apt} update && apt-get ${apt} download musl && dpkg -x musl_*.deb .`.cwd(root).quiet();

  const wheel = `--only-binary :all: --platform musllinux_1_2_${cpu} --python-version 3.12 numpy==2.2.6`.split(" ");
  await $`${virtualenv([]).python} -m pip install --no-compile --target . ${wheel}`.cwd(root).quiet();
  await $`mv numpy.libs lib && cp usr/lib/${cpu}-linux-musl/libc.so lib/ld-musl-${cpu}.so.1`.cwd(root);
  const library = readdirSync(join(root, "lib")).find((name) => name.startsWith("libstdc++"))!;
  symlinkSync(library, join(root, "lib/libstdc++.so.6"));
  writeFileSync(join(root, "complete"), "");
  return root;
}

import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The `bin` folder of a conda-forge package, such as `actionlint` or `nodejs=22`, installed into .cache on first use. */
export async function condaBin(spec: string): Promise<string> {
  const prefix = join(import.meta.dirname, "../../.cache/conda", spec.replace(/[^\w.]+/g, "-"));
  if (!existsSync(join(prefix, "complete"))) {
    const conda = ["micromamba", "mamba", "conda"].find((name) => Bun.which(name));
    if (!conda) throw new Error(`${spec} comes from conda-forge; install micromamba, mamba or conda first`);
    rmSync(prefix, { recursive: true, force: true });
    await Bun.$`${conda} create -q -y -p ${prefix} --override-channels -c conda-forge ${spec} 1>&2`;
    writeFileSync(join(prefix, "complete"), spec);
  }
  return join(prefix, "bin");
}

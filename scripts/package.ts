// Builds dist/package: the command and the library for Node and Deno, which do not run TypeScript inside node_modules.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { devDependencies } from "../package.json" with { type: "json" };
import { bundling, ROOT } from "./build.ts";

const out = join(ROOT, "dist/package");
rmSync(out, { recursive: true, force: true });

await Bun.build({
  ...bundling,
  entrypoints: [join(ROOT, "src/index.ts"), join(ROOT, "src/cli/bin.ts")],
  root: join(ROOT, "src"),
  outdir: out,
  target: "node",
  // Names stay, for stack traces.
  minify: { whitespace: true, syntax: true },
});

// Installing from git with Bun leaves out the development dependencies.
const tsc = existsSync(join(ROOT, "node_modules/typescript"))
  ? ["tsc"]
  : ["--package", `typescript@${devDependencies.typescript}`, "tsc"];
const flags = "--ignoreConfig --noCheck --declaration --emitDeclarationOnly --strict --module preserve --target es2023";
const types = join(out, "types");
await $`${process.execPath} x ${tsc} src/index.ts ${flags.split(" ")} --rootDir . --outDir ${types} 1>&2`.cwd(ROOT);

// tsc keeps our .ts suffixes in declarations, where other tools expect those of the files that run.
for (const name of readdirSync(types, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".d.ts"))) {
  const path = join(types, name);
  writeFileSync(path, readFileSync(path, "utf8").replace(/("\.\.?\/[^"]+)\.ts"/g, '$1.js"'));
}

// Builds dist/package: the command and the library for Node and Deno, which do not run TypeScript inside node_modules.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "bun";
import { devDependencies } from "../package.json" with { type: "json" };
import { bundling, ROOT } from "./build.ts";
import { writeDerived } from "./generate.ts";

const out = join(ROOT, "dist/package");
rmSync(out, { recursive: true, force: true });

await writeDerived("embedded");
await Bun.build({
  ...bundling,
  entrypoints: [join(ROOT, "src/index.ts"), join(ROOT, "src/cli/bin.ts")],
  root: join(ROOT, "src"),
  outdir: out,
  target: "node",
  // Only a slow pattern needs it, and bundled it would be parsed for every pattern.
  external: ["re2js"],
  // Names stay, for stack traces.
  minify: { whitespace: true, syntax: true },
});

// Installing from git with Bun leaves out the development dependencies.
const tsc = existsSync(join(ROOT, "node_modules/typescript"))
  ? ["tsc"]
  : ["--package", `typescript@${devDependencies.typescript}`, "tsc"];
const [types, config] = [join(out, "types"), join(out, "tsconfig.json")];
const emit = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true };
const compilerOptions = { ...emit, types: [], rootDir: ROOT, outDir: types };
// Every file is listed: inside node_modules, tsc writes nothing for those that it only reaches by an import.
writeFileSync(config, JSON.stringify({ extends: "../../tsconfig.json", compilerOptions, include: ["../../src"] }));
await $`${process.execPath} x ${tsc} --project ${config} 1>&2`.cwd(ROOT);
rmSync(config);

// tsc keeps our .ts suffixes in declarations, where other tools expect those of the files that run.
for (const name of readdirSync(types, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".d.ts"))) {
  const path = join(types, name);
  writeFileSync(path, readFileSync(path, "utf8").replace(/("\.\.?\/[^"]+)\.ts"/g, '$1.js"'));
}

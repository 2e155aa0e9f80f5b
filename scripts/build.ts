import { join } from "node:path";
import type { BunPlugin } from "bun";

const root = join(import.meta.dirname, "..");

/** We hand c12 layers that are already parsed, so its means to find, run and download files only slow the start. */
export const leanC12: BunPlugin = {
  name: "lean-c12",
  setup(build) {
    const filter = /^(jiti|giget|rc9|dotenv|exsolve|pkg-types|perfect-debounce|chokidar|ohash|confbox)(\/|$)/;
    build.onResolve({ filter }, ({ path, importer }) =>
      /[\\/]c12[\\/]dist[\\/]/.test(importer) ? { path, namespace: "unused" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = {}", loader: "js" }));
  },
};

if (import.meta.main) {
  await Bun.build({
    entrypoints: [join(root, "src/cli/bin.ts")],
    // Bytecode and lazy chunks keep start-up near that of an empty binary; bytecode needs the esm format.
    minify: true,
    bytecode: true,
    format: "esm",
    splitting: true,
    plugins: [leanC12],
    compile: {
      outfile: join(root, "dist/validia"),
      // By default the binary would load .env and execute a bunfig.toml preload from the user's folder.
      autoloadDotenv: false,
      autoloadBunfig: false,
      // A user's module target must find its own node_modules and path aliases.
      autoloadPackageJson: true,
      autoloadTsconfig: true,
    },
  });
}

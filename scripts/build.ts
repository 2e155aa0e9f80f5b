// Builds dist/validia. The release, the package and the notices share these options.
import { join } from "node:path";
import type { BuildConfig, BunPlugin, CompileBuildOptions } from "bun";
import { writeDerived } from "./generate.ts";

export const ROOT: string = join(import.meta.dirname, "..");

/**
 * c12 imports its means to find, run and download files at the top of its one module, so no bundler can drop them. We
 * never use them, and loading them would add 5 ms to every command that reads settings.
 */
const leanC12: BunPlugin = {
  name: "lean-c12",
  setup(build) {
    const filter = /^(jiti|giget|rc9|dotenv|exsolve|pkg-types|perfect-debounce|chokidar|ohash|confbox)(\/|$)/;
    build.onResolve({ filter }, ({ path, importer }) =>
      /[\\/]c12[\\/]dist[\\/]/.test(importer) ? { path, namespace: "unused" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = {}", loader: "js" }));
  },
};

/** Lazy chunks keep start-up near that of an empty program. */
export const bundling = { format: "esm", splitting: true, plugins: [leanC12] } satisfies Partial<BuildConfig>;

export const binary = {
  ...bundling,
  entrypoints: [join(import.meta.dirname, "binary.ts")],
  // A trimmed binary refuses to act as `bun`, so its workers start from binary.ts instead.
  define: { HOSTS_WORKERS: "true" },
  target: "bun",
  minify: true,
  // Each chunk costs time to find and link.
  minChunkSize: 50_000,
} satisfies BuildConfig;

export async function buildBinary(outfile: string, platform?: CompileBuildOptions): Promise<void> {
  const compile = {
    ...platform,
    outfile,
    // Drops 70 MB that only Bun's own command line uses. Its APIs all stay, as we import users' code.
    trim: true,
    // Most commands end before compiling their start-up code would pay for itself.
    jitPolicy: 3,
    // By default the binary would load .env and execute a bunfig.toml preload from the user's folder.
    autoloadDotenv: false,
    autoloadBunfig: false,
    // A user's module target must find its own node_modules and path aliases.
    autoloadPackageJson: true,
    autoloadTsconfig: true,
  };
  await writeDerived("embedded");
  await Bun.build({ ...binary, bytecode: true, compile });
}

if (import.meta.main) await buildBinary(join(ROOT, "dist/validia"));

import { join } from "node:path";

const root = join(import.meta.dirname, "..");

const flags = [
  "--compile",
  // Bytecode and lazy chunks keep start-up near that of an empty binary; bytecode needs the esm format.
  "--minify",
  "--bytecode",
  "--format=esm",
  "--splitting",
  // By default the binary would load .env and execute a bunfig.toml preload from the user's folder.
  "--no-compile-autoload-dotenv",
  "--no-compile-autoload-bunfig",
  // A user's module target must find its own node_modules and path aliases.
  "--compile-autoload-package-json",
  "--compile-autoload-tsconfig",
];

const build = Bun.spawnSync([process.execPath, "build", ...flags, "src/cli/bin.ts", "--outfile", "dist/validia"], {
  cwd: root,
  stderr: "inherit",
});
process.exitCode = build.exitCode;

#!/usr/bin/env node
// The package's command. Bun installs from git without building, and then has to run the source itself,
// once it has made the files that the source embeds.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

const built = new URL("../dist/package/cli/bin.js", import.meta.url);
const source = new URL("../src/cli/bin.ts", import.meta.url);

if (!existsSync(built) && !existsSync(new URL("../src/lint/core.generated.json", import.meta.url))) {
  const script = fileURLToPath(new URL("generate.ts", import.meta.url));
  const bun = process.versions.bun ? process.execPath : "bun";
  const options = { cwd: dirname(script), stdio: ["ignore", 2, 2] };
  (await import("node:child_process")).spawnSync(bun, ["--no-env-file", script, "embedded"], options);
}

if (existsSync(built)) await import(built.href);
else if (process.versions.bun) await import(source.href);
else {
  const [{ spawn }, { devNull }] = await Promise.all([import("node:child_process"), import("node:os")]);
  // Left alone, Bun would load .env by its own rules and run a bunfig.toml preload from the user's folder.
  const words = ["--no-env-file", `--config=${devNull}`, fileURLToPath(source), ...process.argv.slice(2)];
  const child = spawn("bun", words, { stdio: "inherit" });
  // The terminal sends Ctrl-C to both of us, and a second one would cut the run's saving short.
  process.on("SIGINT", () => {}).on("SIGTERM", () => child.kill());
  child.on("exit", (code) => (process.exitCode = code ?? 3));
  child.on("error", () => {
    console.error("validia: this copy was installed without its build; run `npm rebuild`, or put bun on the PATH");
    process.exitCode = 2;
  });
}

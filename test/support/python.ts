import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "../..");

function run(command: string[]): void {
  const { exitCode, stderr } = Bun.spawnSync(command, { stdout: "ignore" });
  if (exitCode !== 0) throw new Error(`${command.join(" ")} failed\n${stderr}`);
}

/** A virtualenv in .cache that holds some packages from PyPI, made on first use. `env` activates it. */
export function virtualenv(packages: string[]): { dir: string; python: string; env: Record<string, string> } {
  const dir = join(ROOT, ".cache", `venv-${createHash("sha256").update(packages.join()).digest("hex").slice(0, 8)}`);
  const python = join(dir, process.platform === "win32" ? "Scripts/python.exe" : "bin/python");
  // Its programs hold its absolute path, so one that has moved with the checkout is made again.
  const mark = join(dir, "complete");
  if (!existsSync(mark) || readFileSync(mark, "utf8") !== dir) {
    rmSync(dir, { recursive: true, force: true });
    mkdirSync(dir, { recursive: true });
    run([process.platform === "win32" ? "python" : "python3", "-m", "venv", dir]);
    if (packages.length) run([python, "-m", "pip", "install", "--quiet", ...packages]);
    writeFileSync(mark, dir);
  }
  return { dir, python, env: { VIRTUAL_ENV: dir } };
}

/** Real Timbal, with its own eval runner. */
export const timbalVenv = (): ReturnType<typeof virtualenv> => virtualenv(["timbal[evals]==2.8.0"]);

/** Inspect AI, with the client that it needs for an OpenAI-style server. */
export const inspectVenv = (): ReturnType<typeof virtualenv> => virtualenv(["inspect-ai==0.3.299", "openai==3.77.0"]);

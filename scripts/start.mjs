// A first run with no key and no server: writes the demo into .cache/demo and evaluates it with the built binary.
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";

const path = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const cwd = path(".cache/demo");

rmSync(cwd, { recursive: true, force: true });
mkdirSync(cwd, { recursive: true });
execFileSync(path("dist/validia"), ["init", "--demo"], { cwd, stdio: "ignore" });
console.error("In .cache/demo: validia init --demo && validia run evals/demo/suite.toml\n");
execFileSync(path("dist/validia"), ["run", "evals/demo/suite.toml"], { cwd, stdio: "inherit" });

// Installs the locked dependencies, Bun among them, unless they are already there. Needs only Node and npm.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const read = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8"));

const { dependencies, devDependencies } = read("package.json");
const { packages } = read("package-lock.json");
const installed = Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(new URL(manifest, root)) && read(manifest).version === packages[`node_modules/${name}`].version;
});

if (!installed) execSync("npm ci --include=dev", { cwd: root, stdio: ["ignore", 2, 2] });

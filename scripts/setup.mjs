// Installs the locked dependencies, Bun among them, unless they are already there. Needs only Node and npm.
import { execSync } from "node:child_process";
import { existsSync, lstatSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const read = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8"));

const { dependencies, devDependencies } = read("package.json");
const { packages } = read("package-lock.json");
const installed = Object.keys({ ...dependencies, ...devDependencies }).every((name) => {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(new URL(manifest, root)) && read(manifest).version === packages[`node_modules/${name}`].version;
});

// A linked node_modules belongs to another checkout too, and `npm ci` would empty it.
const linked = lstatSync(new URL("node_modules", root), { throwIfNoEntry: false })?.isSymbolicLink();

// The flags undo what we would inherit from `npm install --global` and `npm pack --dry-run`.
const install = "npm ci --include=dev --global=false --dry-run=false";
if (!installed && !linked) execSync(install, { cwd: root, stdio: ["ignore", 2, 2] });

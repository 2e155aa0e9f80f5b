// On Linux, Bun's realpath asks /proc, and without it says that no file exists. This one follows the links itself.
import { dirname, isAbsolute, join } from "node:path";

const fs = process.getBuiltinModule("node:fs");

function follow(path: string, from: string): string {
  return path.split("/").reduce(
    (folder, name) => {
      const next = join(folder, name);
      return fs.lstatSync(next).isSymbolicLink() ? follow(fs.readlinkSync(next), dirname(next)) : next;
    },
    isAbsolute(path) ? "/" : from,
  );
}

function realpath(path: string | URL): string {
  // This throws the system's own error for a missing file or a loop of links.
  fs.statSync(path);
  return follow(path instanceof URL ? Bun.fileURLToPath(path) : `${path}`, process.cwd());
}

Object.assign(fs, { realpathSync: Object.assign(realpath, { native: realpath }) });

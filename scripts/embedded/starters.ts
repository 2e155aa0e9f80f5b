import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const ROOT = join(import.meta.dirname, "../../src/author/starters");

/** The files that `init` writes, by starter and name. JSON is the one kind of data that every runtime can import. */
export default function starters(): Record<string, string> {
  const named = (folder: string, read: (path: string) => unknown): object =>
    Object.fromEntries(
      readdirSync(folder)
        .sort()
        .map((name) => [name, read(join(folder, name))]),
    );
  const all = named(ROOT, (folder) => named(folder, (file) => readFileSync(file, "utf8")));
  return { "src/author/starters.generated.json": `${JSON.stringify(all, null, 2)}\n` };
}

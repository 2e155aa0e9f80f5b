// Writes the files that are derived from others. Each module in embedded/ and generated/ returns { path: text }.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** What src/ imports is `embedded`, and made by every build. What people read is `generated`, and committed. */
type Kind = "embedded" | "generated";

export async function derivedFiles(kind: Kind): Promise<Record<string, string>> {
  const folder = join(import.meta.dirname, kind);
  const files: Record<string, string> = {};
  for (const name of readdirSync(folder)) Object.assign(files, await (await import(join(folder, name))).default());
  return files;
}

export async function writeDerived(kind: Kind): Promise<void> {
  for (const [name, text] of Object.entries(await derivedFiles(kind))) {
    const path = join(import.meta.dirname, "..", name);
    // Tests build side by side, and must never read a file that is half written.
    if (existsSync(path) && readFileSync(path, "utf8") === text) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}

if (import.meta.main) {
  await writeDerived("embedded");
  if (process.argv[2] !== "embedded") await writeDerived("generated");
}

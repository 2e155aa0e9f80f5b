// Rewrites every committed file that is derived from another. Each module in generated/ returns { path: text }.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

export async function generatedFiles(only?: string): Promise<Record<string, string>> {
  const folder = join(import.meta.dirname, "generated");
  const files: Record<string, string> = {};
  for (const name of readdirSync(folder).filter((name) => !only || name === `${only}.ts`)) {
    Object.assign(files, await (await import(join(folder, name))).default());
  }
  return files;
}

if (import.meta.main) {
  for (const [name, text] of Object.entries(await generatedFiles(process.argv[2]))) {
    const path = join(import.meta.dirname, "..", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
}

// The project's files that a suite's code is made of, so that a run can tell when any has changed.
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { kindAt } from "./files.ts";

const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`](\.\.?(?:\/[^"'`\n]*)?)["'`]/g;
const CODE = /\.[cm]?[jt]sx?$/;
const ENDINGS = [".ts", ".tsx", ".mts", ".js", ".jsx", ".mjs", ".cjs", ".json"];

/** TypeScript lets `./a.js` stand for `./a.ts`, and bundlers let the ending be left out. */
function fileFor(path: string): string | undefined {
  const others = ["", "/index"].flatMap((inner) => ENDINGS.map((ending) => path + inner + ending));
  return [path, path.replace(/js(x?)$/, "ts$1"), ...others].find((file) => kindAt(file) === "file");
}

/**
 * Some files, with all that they import by a relative path. The runtime tells only of what it loads just now, and so not
 * of a module that an earlier suite loaded, or of one that a target imports when it is called.
 */
export function withImports(files: string[]): string[] {
  const found = new Set(files.filter((file) => kindAt(file) === "file"));
  for (const file of found) {
    if (!CODE.test(file)) continue;
    for (const [, name] of readFileSync(file, "utf8").matchAll(RELATIVE_IMPORT)) {
      const imported = fileFor(resolve(dirname(file), name!));
      if (imported && !imported.includes("node_modules")) found.add(imported);
    }
  }
  return [...found].sort();
}

import { readFileSync } from "node:fs";
import { join } from "node:path";

const read = (path: string): string => readFileSync(join(import.meta.dirname, "../..", path), "utf8");
const embed = (source: string): string => `${JSON.stringify({ source })}\n`;

/** The programs that workers run, as text that every runtime and bundler can import. */
export default function workers(): Record<string, string> {
  const transpiler = new Bun.Transpiler({ loader: "ts", target: "node", minifyWhitespace: true });
  return {
    "src/targets/python/bridge.generated.json": embed(read("src/targets/python/bridge.py")),
    "src/lib/process/worker-entry.generated.json": embed(
      transpiler.transformSync(read("src/lib/process/worker-entry.ts")),
    ),
  };
}

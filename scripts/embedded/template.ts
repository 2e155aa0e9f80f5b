import { readFileSync } from "node:fs";
import { join } from "node:path";

// JSON is the one kind of data that every runtime can import.
export default function template(): Record<string, string> {
  const text = readFileSync(join(import.meta.dirname, "../../src/author/prompt/template.toml"), "utf8");
  return {
    "src/author/prompt/template.generated.json": `${JSON.stringify({ lines: text.trimEnd().split("\n") }, null, 2)}\n`,
  };
}

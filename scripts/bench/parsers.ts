// Each kind of file through its parser alone. They load on demand, so that a floor pays only for the one it uses.
import { readFileSync } from "node:fs";

const text = (path: string): string => readFileSync(path, "utf8");

export const PARSERS: Record<string, (path: string) => unknown> = {
  md: text,
  json: (path) => JSON.parse(text(path)),
  jsonl: (path) =>
    text(path)
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line)),
  toml: async (path) => (await import("smol-toml")).parse(text(path)),
  yaml: async (path) => (await import("js-yaml")).load(text(path)),
  csv: async (path) => (await import("papaparse")).default.parse(text(path), { delimiter: "," }),
  tsv: async (path) => (await import("papaparse")).default.parse(text(path), { delimiter: "\t" }),
  xlsx: async (path) => (await import("hucre/xlsx")).readXlsx(readFileSync(path), { readStyles: true }),
};

import { resolve } from "node:path";
import type { Suite } from "../../core/types.ts";
import { displayPath } from "../../lib/files.ts";
import { parseToml } from "../../lib/toml.ts";
import { readSuite } from "../suite/read.ts";
import { caseSchema } from "../suite/schema.ts";
import type { LoadOptions } from "../types.ts";

/** Reads suite.toml's text. `files` holds the text of any file that it names and that is not yet on disk. */
export async function parseSuite(
  text: string,
  file: string,
  files: Record<string, string> = {},
  options: LoadOptions = {},
): Promise<Suite> {
  const path = resolve(file);
  const source = parseToml(text, displayPath(path));
  const entries = Array.isArray(source.data.cases) ? source.data.cases : [];
  return readSuite({ ...source, path, files, entries, schema: caseSchema, issues: [] }, options);
}

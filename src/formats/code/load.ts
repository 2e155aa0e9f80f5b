import { pathToFileURL } from "node:url";
import type { Suite } from "../../core/types.ts";
import { displayPath } from "../../lib/files.ts";
import { withImports } from "../../lib/imports.ts";
import { isTable } from "../../lib/json.ts";
import { codeOf, SpecError } from "../../lib/problems.ts";
import { watchLoadedFiles } from "../../lib/process/loaded-files.ts";
import { redactor } from "../../lib/redact.ts";
import { secretsIn } from "../../lib/secrets.ts";
import type { LoadOptions } from "../types.ts";
import { readDefinition } from "./read.ts";

/** One watcher serves the process. */
let newlyLoaded: (() => string[]) | undefined;

function whyNotLoaded(error: unknown): string {
  if (codeOf(error) === "ERR_UNKNOWN_FILE_EXTENSION")
    return "this Node cannot run TypeScript; use Node 22.18 or later, or the validia binary";
  // Bun gathers a file's syntax errors, each with its position, under a message that only counts them.
  const first: unknown = error instanceof AggregateError ? (error.errors[0] ?? error) : error;
  const { position, message = String(first) } = Object(first);
  return position?.file ? `${displayPath(position.file)}:${position.line}: ${message}` : message;
}

const isSuite = (value: unknown): boolean => isTable(value) && ("cases" in value || "dataset" in value);

/** Executes a `*.suite.ts`, and reads the suite that it exports. */
export async function importSuite(
  path: string,
  options: LoadOptions,
  beforeCode: ((options: LoadOptions) => unknown)[],
): Promise<Suite> {
  if (!options.scripts || options.skipCode)
    throw new SpecError(
      `${displayPath(path)}: not read, as that would execute it; in the library, allow that with \`scripts: true\``,
    );
  for (const prepare of beforeCode.splice(0)) await prepare(options);
  try {
    return await execute(path, options);
  } catch (error) {
    // What the user's code throws may quote a key.
    throw error instanceof SpecError ? new SpecError(error.problems.map(redactor(secretsIn(process.env)))) : error;
  }
}

async function execute(path: string, options: LoadOptions): Promise<Suite> {
  const file = displayPath(path);
  (newlyLoaded ??= watchLoadedFiles())();
  const { default: definition, ...named } = await import(pathToFileURL(path).href).catch((error) => {
    throw new SpecError(`${file}: cannot be loaded: ${whyNotLoaded(error)}`);
  });
  if (!isTable(definition)) throw new SpecError(`${file}: exports no suite; write export default defineSuite({ ... })`);
  const second = Object.keys(named).find((key) =>
    [named[key]].flat().some((each) => each !== definition && isSuite(each)),
  );
  if (second)
    throw new SpecError(`${file}: only the default export runs; move \`${second}\` to a *.suite.ts of its own`);
  const code_files = withImports([path, ...newlyLoaded()]);
  return { ...(await readDefinition(definition, path, options)), code_files };
}

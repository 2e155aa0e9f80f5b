import { join, resolve } from "node:path";
import { readText } from "../lib/files.ts";
import { collect, SpecError } from "../lib/problems.ts";
import { type Batch, lintPrompt } from "./batch.ts";
import { expand, isProseFile, isSuiteFile } from "./expand.ts";
import { applyEdits } from "./fix.ts";
import { type Setup, type SetupOptions, setups } from "./inputs.ts";
import { hasRules, type LintReport, reportOf, STDIN } from "./report.ts";
import { hideSecrets } from "./text.ts";

export interface LintOptions extends SetupOptions {
  /** Applies the mechanical cures to the files, and reports what is left. */
  fix?: boolean;
  /** The text that the path `-` stands for. */
  stdin?: string;
}

const SOURCE = /\.(?:ya?ml|jsonl?|py|[cm]?[jt]sx?|go|rb|rs|java|kt|cs|php|swift|sh)$/i;

async function lintFile(path: string, text: string, setup: Setup): Promise<Batch> {
  const json = /\.json$/i.test(path) && (await (await import("./batch-json.ts")).lintJson(path, text, setup));
  if (json) return json;
  if (setup.in_suite || isProseFile(path)) return lintPrompt(path, text, setup);
  // In code and YAML, quotes hold the prompt rather than an example, so they are blanked, as are escaped line breaks.
  const unquoted = SOURCE.test(path)
    ? text.replace(/\\[\\nt]|["`]|\B'|'\B|(?<=\b[fr])'/g, (mark) => " ".repeat(mark.length))
    : text;
  const batch = await lintPrompt(path, unquoted, setup);
  for (const finding of batch.findings) delete finding.edit;
  return batch;
}

async function lintOnce(paths: string[], options: LintOptions): Promise<Batch[]> {
  const { cwd, forSuite, forPrompt } = setups(options);
  const problems: string[] = [];
  const found: string[][] = [];
  for (const path of paths)
    found.push(path === "-" ? [path] : ((await collect(problems, () => expand(path, cwd))) ?? []));
  const files = [...new Set(found.flat())];

  const batches = new Map<string, Batch[]>();
  for (const file of files.filter(isSuiteFile)) {
    const { lintSuite } = await import("./batch-suite.ts");
    await collect(problems, async () => batches.set(file, await lintSuite(file, forSuite)));
  }
  const covered = new Set([...batches.values()].flat().map(({ file }) => file));
  for (const file of files.filter((one) => !isSuiteFile(one) && !covered.has(one))) {
    await collect(problems, async () => {
      const [path, text] = file === "-" ? [join(cwd, STDIN), options.stdin ?? ""] : [file, readText(file)];
      batches.set(file, [await lintFile(path, text, await forPrompt(path))]);
    });
  }
  if (problems.length) throw new SpecError([...new Set(problems)].map(hideSecrets));
  const all = files.flatMap((file) => batches.get(file) ?? []);
  if ((options.rules || options.categories?.length) && !all.some(hasRules)) {
    throw new SpecError("--rules and --category leave no rule that is on; widen them, or see `validia rules list`");
  }
  return all;
}

/** Lints prompt files, suites and folders. It runs nothing and opens no connection. */
export async function lintFiles(paths: string[], options: LintOptions = {}): Promise<LintReport> {
  if (options.fix && paths.includes("-")) throw new SpecError("--fix cannot change standard input; name the file");
  let batches = await lintOnce(paths, options);
  let fixed = 0;
  // One cure can make way for another, so it goes on until a second run would find nothing to change.
  for (let applied; options.fix && (applied = applyEdits(batches)); fixed += applied)
    batches = await lintOnce(paths, options);
  return reportOf(batches, fixed, resolve(options.cwd ?? "."));
}

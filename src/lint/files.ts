import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { displayPath, readBytes, readText, writing } from "../base/files.ts";
import { collect, SpecError } from "../base/problems.ts";
import { expand, isProseFile, isSuiteFile } from "./expand.ts";
import { type Setup, type SetupOptions, setups } from "./inputs.ts";
import { inCategory } from "./pack.ts";
import type { Edit, Finding, Guidance } from "./rule.ts";
import { hideSecrets } from "./text.ts";
import { type Batch, lintPrompt } from "./batch.ts";

export interface FileFinding extends Omit<Finding, "edit"> {
  /** The file, and for a description `#tool` or `#tool.parameter` after it. */
  path: string;
  file: string;
  /** Whether `--fix` can cure it. */
  fixable: boolean;
  /** The model that it was linted for. */
  model?: string;
}

export interface LintOptions extends SetupOptions {
  /** Applies the mechanical cures to the files, and reports what is left. */
  fix?: boolean;
  /** The text that the path `-` stands for. */
  stdin?: string;
}

export interface LintReport {
  findings: FileFinding[];
  /** Whether a finding reached the `lint.fail_on` of its file. */
  failed: boolean;
  files: number;
  fixed: number;
  /** The files for which no rule is on, as under `[rules] run = []`. */
  unchecked: string[];
  /** A total for each set of rules that was used: suites may differ in model or pins. */
  totals: { label: string; error: number; warn: number; info: number; silenced: number }[];
  /** Each rule that has a finding. */
  rules: { id: string; title: string; fix: string }[];
  /** For the categories that have findings. */
  guidance: Guidance[];
}

const STDIN = "<stdin>";
const SOURCE = /\.(?:ya?ml|jsonl?|py|[cm]?[jt]sx?|go|rb|rs|java|kt|cs|php|swift|sh)$/i;

const hasRules = ({ setup: { pack } }: Batch): boolean => pack.rules.length + pack.suite_rules.length > 0;

async function lintFile(path: string, text: string, setup: Setup): Promise<Batch[]> {
  const parts = /\.json$/i.test(path) ? await (await import("./batch-json.ts")).lintJson(path, text, setup) : [];
  if (parts.length) return parts;
  if (setup.in_suite || isProseFile(path)) return [await lintPrompt(path, text, setup)];
  // In code and YAML, quotes hold the prompt rather than an example, so they are blanked, as are escaped line breaks.
  const unquoted = SOURCE.test(path)
    ? text.replace(/\\[\\nt]|["`]|\B'|'\B|(?<=\b[fr])'/g, (mark) => " ".repeat(mark.length))
    : text;
  const batch = await lintPrompt(path, unquoted, setup);
  for (const finding of batch.findings) delete finding.edit;
  return [batch];
}

async function lintOnce(paths: string[], options: LintOptions): Promise<Batch[]> {
  const { cwd, forSuite, forPrompt } = setups(options);
  const problems: string[] = [];
  const files = new Set<string>();
  for (const path of paths) {
    await collect(problems, async () =>
      (path === "-" ? [path] : await expand(path, cwd)).forEach((file) => files.add(file)),
    );
  }

  const batches = new Map<string, Batch[]>();
  for (const file of [...files].filter(isSuiteFile)) {
    await collect(problems, async () => {
      const [{ loadSuite }, { lintSuite }] = await Promise.all([
        import("../formats/load.ts"),
        import("./batch-suite.ts"),
      ]);
      const suite = await loadSuite(file);
      batches.set(file, await lintSuite(suite, await forSuite(suite)));
    });
  }
  const covered = new Set([...batches.values()].flat().map(({ file }) => file));
  for (const file of [...files].filter((one) => !isSuiteFile(one) && !covered.has(one))) {
    await collect(problems, async () => {
      const piped = file === "-";
      const path = piped ? join(cwd, STDIN) : file;
      const text = piped ? (options.stdin ?? "") : readText(file);
      batches.set(file, await lintFile(path, text, await forPrompt(path)));
    });
  }
  if (problems.length) throw new SpecError([...new Set(problems)].map(hideSecrets));
  const all = [...files].flatMap((file) => batches.get(file) ?? []);
  if ((options.rules || options.categories?.length) && !all.some(hasRules)) {
    throw new SpecError("--rules and --category leave no rule that is on; widen them, or see `validia rules list`");
  }
  return all;
}

/** Applies the edits that do not overlap. The file is written in place, so its mode and links stay as they are. */
function applyEdits(batches: Batch[]): number {
  const byFile = new Map<string, Edit[]>();
  for (const { file, findings } of batches) {
    for (const { edit } of findings) if (edit) (byFile.get(file) ?? byFile.set(file, []).get(file)!).push(edit);
  }
  let applied = 0;
  const results = [...byFile].map(([file, edits]) => {
    const text = readText(file);
    let [result, done] = [readBytes(file).toString("utf8", 0, 3) === "\ufeff" ? "\ufeff" : "", 0];
    for (const edit of edits.sort((a, b) => a.start - b.start)) {
      if (edit.start < done) continue;
      [result, done] = [result + text.slice(done, edit.start) + edit.text, edit.end];
      applied++;
    }
    return [file, result + text.slice(done)] as const;
  });
  // Only now: two paths may lead to one file, and the edits to both were made for its old text.
  for (const [file, text] of results) writing(file, () => writeFileSync(file, text));
  return applied;
}

function report(batches: Batch[], fixed: number, cwd: string): LintReport {
  const findings: FileFinding[] = [];
  const totals = new Map<string, LintReport["totals"][number]>();
  const fired = new Map<Setup["pack"], Set<string>>();
  const reported = new Map<string, Set<string>>();
  let failed = false;
  for (const { file: absolute, part, setup, silenced, findings: found } of batches) {
    const { label, model } = setup.pack;
    const total =
      totals.get(label) ?? totals.set(label, { label, error: 0, warn: 0, info: 0, silenced: 0 }).get(label)!;
    const ids = fired.get(setup.pack) ?? fired.set(setup.pack, new Set()).get(setup.pack)!;
    const file = displayPath(absolute, cwd);
    const path = part ? `${file}#${part}` : file;
    // Suites may share a prompt or a tools file.
    const earlier = reported.get(label + path);
    const keys = new Set(earlier);
    reported.set(label + path, keys);
    if (!earlier) total.silenced += silenced;
    for (const { edit, ...finding } of found) {
      failed ||= finding.severity === "error" || (finding.severity === "warn" && setup.fail_on === "warning");
      const key = `${finding.line}:${finding.column}:${finding.rule}:${finding.excerpt}`;
      if (earlier?.has(key)) continue;
      keys.add(key);
      ids.add(finding.rule);
      total[finding.severity]++;
      findings.push({ path, file, ...finding, fixable: !!edit && file !== STDIN, model });
    }
  }
  const rules = new Map<string, LintReport["rules"][number]>();
  const guidance = new Map<string, Guidance>();
  for (const [pack, ids] of fired) {
    const hit = [...pack.rules, ...pack.suite_rules].filter(({ id }) => ids.has(id));
    for (const { id, title, fix } of hit) rules.set(id, { id, title, fix });
    for (const note of pack.guidance) {
      if (hit.some((rule) => inCategory(rule, note.category))) guidance.set(JSON.stringify(note), note);
    }
  }
  const files = new Set(batches.map(({ file }) => file));
  const checked = new Set(batches.filter(hasRules).map(({ file }) => file));
  return {
    findings,
    failed,
    files: files.size,
    fixed,
    unchecked: [...files].filter((file) => !checked.has(file)).map((file) => displayPath(file, cwd)),
    totals: [...totals.values()],
    rules: [...rules.values()],
    guidance: [...guidance.values()],
  };
}

/** Lints prompt files, suites and folders. It runs nothing and opens no connection. */
export async function lintFiles(paths: string[], options: LintOptions = {}): Promise<LintReport> {
  if (options.fix && paths.includes("-")) throw new SpecError("--fix cannot change standard input; name the file");
  let batches = await lintOnce(paths, options);
  let fixed = 0;
  // One cure can make way for another, so it goes on until a second run would find nothing to change.
  for (let applied; options.fix && (applied = applyEdits(batches)); fixed += applied)
    batches = await lintOnce(paths, options);
  return report(batches, fixed, resolve(options.cwd ?? "."));
}

import type { Suite } from "../core/types.ts";
import type { Mapping } from "../formats/dataset/schema.ts";
import { loadSuite } from "../formats/load.ts";
import { readText } from "../lib/files.ts";
import { quote } from "../lib/text.ts";
import { readToml } from "../lib/toml.ts";
import { lintJson } from "./batch-json.ts";
import { type Batch, lintPrompt } from "./batch.ts";
import { silence } from "./ignore.ts";
import type { Setup } from "./inputs.ts";
import { once } from "./prose.ts";
import type { Finding } from "./rule.ts";
import { suiteFlaws } from "./suite.ts";
import { byPlace, safeExcerpt } from "./text.ts";

/** The line of each of a dataset's rows. They are read again, as only a finding needs them. */
async function datasetLines({ files, prompt }: Suite, given: string | Mapping): Promise<(row: number) => number> {
  const { readTable } = await import("../formats/dataset/table.ts");
  const { wantedColumns } = await import("../formats/dataset/layout.ts");
  const mapping: Mapping = typeof given === "string" ? { file: given } : given;
  const wanted = wantedColumns(mapping, mapping.variables === false ? "" : (prompt ?? ""));
  const table = await readTable(files![0]!, { sheet: mapping.sheet, wanted });
  return (row) => table.lineOf(table.rows[row]!) ?? 1;
}

/** The findings in the suite's file, and those in its dataset. */
async function lintCases(suite: Suite, setup: Setup): Promise<Batch[]> {
  const { pack } = setup;
  const source = once(() => readToml(suite.path));
  const indexes = once(() => new Map(suite.cases.map((item, at) => [item, at])));
  const [own, inDataset]: [Finding[], Finding[]] = [[], []];
  let lineOfRow: ((row: number) => number) | undefined;
  for (const { rule: name, subject, at, detail } of pack.suite_rules.length ? suiteFlaws(suite) : []) {
    const rule = pack.suite_rules.find(({ id }) => id === `suite/${name}`);
    if (!rule) continue;
    const { cases = [], dataset } = source().data as { cases?: unknown[]; dataset: string | Mapping };
    const index = "id" in at ? indexes().get(at)! : -1;
    // A dataset's cases follow the suite's own, one for each row.
    const isRow = index >= cases.length;
    const line = isRow
      ? (lineOfRow ??= await datasetLines(suite, dataset))(index - cases.length)
      : (source().lineOf("id" in at ? ["cases", index, "input"] : at) ?? 1);
    const place = { line, column: 1, end_line: line, end_column: 1 };
    const fix = detail ? `${detail((text) => quote(safeExcerpt(text, pack)))} ${rule.fix}` : rule.fix;
    const finding = { rule: rule.id, severity: rule.severity, ...place, excerpt: safeExcerpt(subject, pack), fix };
    (isRow ? inDataset : own).push(finding);
  }
  async function batch(file: string, findings: Finding[]): Promise<Batch> {
    // The suite's ignore file answers for its dataset, wherever that is kept.
    const ignores = [...(await setup.ignores(suite.path)), ...(await setup.ignores(file))];
    return { file, setup, findings: silence(findings.sort(byPlace), ignores, pack, file) };
  }
  return Promise.all([batch(suite.path, own), ...(suite.files ?? []).map((file) => batch(file, inDataset))]);
}

/** A suite's prompt, each description in its tools file, and its cases. */
export async function lintSuite(path: string, setupOf: (suite: Suite) => Promise<Setup>): Promise<Batch[]> {
  const suite = await loadSuite(path);
  const setup = await setupOf(suite);
  const { prompt = "", prompt_file, tools_file } = suite;
  const prompts = prompt_file ? await lintPrompt(prompt_file, prompt, setup) : undefined;
  const tools = tools_file ? await lintJson(tools_file, readText(tools_file), setup) : undefined;
  return [prompts, tools, ...(await lintCases(suite, setup))].filter((batch) => batch !== undefined);
}

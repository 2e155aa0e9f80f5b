import { readText } from "../base/files.ts";
import { quote } from "../base/text.ts";
import { parseToml } from "../base/toml.ts";
import type { Mapping } from "../formats/dataset/schema.ts";
import type { Suite } from "../suite/types.ts";
import { type Batch, batchOf, lintPrompt } from "./batch.ts";
import { lintJson } from "./batch-json.ts";
import type { Setup } from "./inputs.ts";
import { once } from "./prose.ts";
import type { Finding } from "./rule.ts";
import { suiteFlaws } from "./suite.ts";
import { byPlace, safeExcerpt } from "./text.ts";

/** The line of each of a dataset's rows. They are read again, as only a finding needs them. */
async function datasetLines({ files, prompt }: Suite, given: string | Mapping): Promise<(row: number) => number> {
  const [{ readTable }, { wantedColumns }] = await Promise.all([
    import("../formats/dataset/table.ts"),
    import("../formats/dataset/layout.ts"),
  ]);
  const mapping: Mapping = typeof given === "string" ? { file: given } : given;
  const wanted = wantedColumns(mapping, mapping.variables === false ? "" : (prompt ?? ""));
  const table = await readTable(files![0]!, { sheet: mapping.sheet, wanted });
  return (row) => Number(/:(\d+)$/.exec(table.where(table.rows[row]))?.[1] ?? 1);
}

/** The findings in the suite's file, and those in its dataset. */
async function lintCases(suite: Suite, setup: Setup): Promise<Batch[]> {
  const { pack } = setup;
  const source = once(() => parseToml(readText(suite.path), suite.path));
  const indexes = once(() => new Map(suite.cases.map((item, at) => [item, at])));
  const [own, inDataset]: [Finding[], Finding[]] = [[], []];
  let lineOfRow: ((row: number) => number) | undefined;
  for (const { rule: name, subject, at, detail, other } of pack.suite_rules.length ? suiteFlaws(suite) : []) {
    const rule = pack.suite_rules.find(({ id }) => id === `suite/${name}`);
    if (!rule) continue;
    const { cases = [], dataset } = source().data as { cases?: unknown[]; dataset: string | Mapping };
    // A dataset's cases follow the suite's own, one for each row.
    const row = "id" in at ? indexes().get(at)! - cases.length : -1;
    const line =
      row >= 0
        ? (lineOfRow ??= await datasetLines(suite, dataset))(row)
        : (source().lineOf("id" in at ? ["cases", indexes().get(at)!, "input"] : at) ?? 1);
    const lead = detail ? `${detail.replace("{}", () => quote(safeExcerpt(other!, pack)))} ` : "";
    (row >= 0 ? inDataset : own).push({
      rule: rule.id,
      severity: rule.severity,
      line,
      column: 1,
      end_line: line,
      end_column: 1,
      excerpt: safeExcerpt(subject, pack),
      fix: lead + rule.fix,
    });
  }
  // The suite's ignore file answers for its dataset, wherever that is kept.
  const ignores = async (file: string) => [
    ...new Set([...(await setup.ignores(suite.path)), ...(await setup.ignores(file))]),
  ];
  const rows = (suite.files ?? []).map((file) => batchOf(file, inDataset.sort(byPlace), { ...setup, ignores }));
  return Promise.all([batchOf(suite.path, own.sort(byPlace), setup), ...rows]);
}

/** A suite's prompt, each description in its tools file, and its cases. */
export async function lintSuite(suite: Suite, setup: Setup): Promise<Batch[]> {
  const { prompt, prompt_file, tools_file } = suite;
  return [
    ...(prompt_file ? [await lintPrompt(prompt_file, prompt ?? "", setup)] : []),
    ...(tools_file ? await lintJson(tools_file, readText(tools_file), setup) : []),
    ...(await lintCases(suite, setup)),
  ];
}

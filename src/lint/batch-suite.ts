import { readText } from "../base/files.ts";
import type { Path } from "../base/problems.ts";
import { quote } from "../base/text.ts";
import { parseToml } from "../base/toml.ts";
import type { Case, Suite } from "../suite/types.ts";
import { type Batch, batchOf, lintPrompt } from "./batch.ts";
import type { Setup } from "./inputs.ts";
import { once } from "./prose.ts";
import type { Finding } from "./rule.ts";
import { suiteFlaws } from "./suite.ts";
import { byPlace, safeExcerpt } from "./text.ts";
import { descriptionsIn } from "./tools.ts";

function caseFindings(suite: Suite, { pack }: Setup): Finding[] {
  const source = once(() => parseToml(readText(suite.path), suite.path));
  const inline = once(() => new Map(((source().data.cases ?? []) as Case[]).map(({ id }, at) => [id, at])));
  const pathOf = (at: Path | Case): Path => {
    if (!("id" in at)) return at;
    return inline().has(at.id) ? ["cases", inline().get(at.id)!, "input"] : ["dataset"];
  };
  return (pack.suite_rules.length ? suiteFlaws(suite) : []).flatMap(({ rule: name, subject, at, detail, other }) => {
    const rule = pack.suite_rules.find(({ id }) => id === `suite/${name}`);
    if (!rule) return [];
    const line = source().lineOf(pathOf(at)) ?? 1;
    const lead = detail ? `${detail.replace("{}", () => quote(safeExcerpt(other!, pack)))} ` : "";
    const place = { line, column: 1, end_line: line, end_column: 1 };
    return {
      rule: rule.id,
      severity: rule.severity,
      ...place,
      excerpt: safeExcerpt(subject, pack),
      fix: lead + rule.fix,
    };
  });
}

/** A suite's prompt, each description in its tools file, and its cases. */
export function lintSuite(suite: Suite, setup: Setup): Batch[] {
  const { prompt, prompt_file, tools, tools_file } = suite;
  const descriptions = tools && tools_file ? descriptionsIn(readText(tools_file), tools) : [];
  return [
    ...(prompt_file ? [lintPrompt(prompt_file, prompt ?? "", setup)] : []),
    ...descriptions.map(({ part, text, scope, place }) => {
      const batch = lintPrompt(tools_file!, text, setup, scope, part);
      const shown = batch.findings.length ? safeExcerpt(part, setup.pack) : part;
      return { ...batch, part: shown.includes("[redacted]") ? shown : part, findings: batch.findings.map(place) };
    }),
    batchOf(suite.path, caseFindings(suite, setup).sort(byPlace), setup),
  ];
}

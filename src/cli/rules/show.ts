import { SpecError } from "../../base/problems.ts";
import { collapse, count, printable, quote } from "../../base/text.ts";
import { projectRules } from "../../lint/inputs.ts";
import type { LayeredRule } from "../../lint/layers.ts";
import { coreReleases, loadRules } from "../../lint/load.ts";
import { findRule, type RulePack, selectRules } from "../../lint/pack.ts";
import { type Proof, verifyProject, verifyRules } from "../../lint/prove.ts";
import { categoryOf } from "../../lint/releases.ts";
import { loadConfig } from "../../settings/load.ts";
import { configFrom, EXIT, type settingsFlags, type Values } from "../command.ts";
import { guidanceText } from "../lint.ts";
import { log, print, printJson } from "../output.ts";

type Args = Values<typeof settingsFlags> & { model?: string; category?: string[]; json: boolean };

async function packFor(args: Args): Promise<RulePack> {
  const config = await loadConfig(configFrom(args));
  const pack = loadRules({ ...projectRules(config), model: args.model ?? config.settings.model });
  return selectRules(pack, { categories: args.category });
}

function printLines(lines: string[]): void {
  if (lines.length) print(lines.map(printable).join("\n"));
}

function printTable(rows: string[][]): void {
  const widths = rows[0]?.map((_, at) => Math.max(...rows.map((row) => row[at]!.length))) ?? [];
  printLines(
    rows.map((row) =>
      row
        .map((cell, at) => cell.padEnd(widths[at]!))
        .join("  ")
        .trimEnd(),
    ),
  );
}

const reads = ({ pattern, scope }: LayeredRule): string =>
  pattern ? scope.map((one) => (one === "prompt" ? one : "tools")).join(", ") : "suite";

export async function list(args: Args): Promise<void> {
  const pack = await packFor(args);
  const rules = [...pack.rules, ...(args.category?.length ? pack.suite_rules : [])];
  if (args.json) printJson({ label: pack.label, rules });
  else printTable(rules.map((rule) => [rule.id, rule.severity, reads(rule), collapse(rule.title || rule.fix)]));
  log.log(`rules ${pack.label}: ${count(rules.length, "rule")}`);
}

function matcherOf({ pattern, missing, run, unit, at_least, case_sensitive }: LayeredRule): string {
  if (!pattern) return "reads the suite's cases";
  const how = missing
    ? "when nothing matches"
    : run
      ? `${run} or more matching ${unit}s in a row`
      : at_least
        ? `${at_least} or more matches`
        : "each match";
  return `${how}, ${case_sensitive ? "case-sensitive" : "ignoring case"}`;
}

export async function explain(name: string, args: Args): Promise<void> {
  const rule = findRule(await packFor(args), name);
  const category = categoryOf(rule.id);
  const releases = rule.history[0]!.startsWith("rules/") ? [] : coreReleases([category]);
  if (args.json) return printJson({ ...rule, category, releases });
  const tiers = rule.tiers.map(({ models, severity }) => `${severity} on ${models.join(", ")}; `).join("");
  const fields = {
    "later id": rule.later_id === rule.id ? [] : [rule.later_id],
    category: [category],
    scope: [rule.pattern ? rule.scope.join(", ") : "suite"],
    severity: [rule.enabled ? `${rule.severity}${tiers && ` (${tiers}otherwise ${rule.otherwise})`}` : "switched off"],
    fix: [collapse(rule.fix), ...(rule.cure ? ["`validia lint --fix` applies this where it safely can."] : [])],
    matcher: [matcherOf(rule)],
    pattern: rule.pattern ? [rule.pattern] : [],
    unless: rule.unless ? [rule.unless] : [],
    fires: rule.fires.map(quote),
    quiet: rule.quiet.map(quote),
    history: [rule.history.join(" -> ")],
    releases: releases.map(({ version, released }) => `${version} (${released})`),
  };
  const rows = Object.entries(fields).flatMap(([key, lines]) =>
    lines.map((line, at) => `  ${(at ? "" : key).padEnd(8)}  ${line}`),
  );
  printLines([`${rule.id}  ${rule.title}`.trimEnd(), ...rows]);
}

export function failureLines({ target, failures }: Proof): string[] {
  return failures.map(({ subject, problem }) => `FAIL  ${subject}  [${target}]  ${problem}`);
}

export async function test(args: Args & { all: boolean; target: string[] }): Promise<number> {
  if (args.target.length && !args.all) throw new SpecError("--target needs --all; for one model, use -m");
  if (args.all && args.model)
    throw new SpecError("--all proves every target, so it takes no -m; narrow it with --target");
  const proofs = args.all
    ? verifyProject({
        ...projectRules(await loadConfig(configFrom(args))),
        targets: args.target,
        categories: args.category,
      })
    : [verifyRules(await packFor(args))];
  const failed = proofs.reduce((sum, proof) => sum + proof.failures.length, 0);
  const total = ({ target, rules, cases, examples, failures }: Proof): string =>
    `${target}: ${count(rules, "rule")}, ${count(cases, "case")}, ${count(examples, "example")}: ${failures.length ? `${failures.length} failed` : "all pass"}`;
  if (args.json) printJson({ failed, targets: proofs });
  else printLines([...proofs.flatMap(failureLines), ...proofs.map(total)]);
  return failed ? EXIT.gate : EXIT.ok;
}

export function versions({ category, json }: { category: string[]; json: boolean }): void {
  const releases = coreReleases(category);
  if (json) printJson({ releases });
  else printTable(releases.map((one) => [one.category, one.version, one.released, one.changes.join(" ")]));
}

export async function guidance(args: Args): Promise<void> {
  const pack = await packFor(args);
  if (!pack.model) throw new SpecError("guidance is for a model; name one with -m, or set `model` in validia.toml");
  if (args.json) printJson({ model: pack.model, guidance: pack.guidance });
  else if (pack.guidance.length) print(pack.guidance.map(guidanceText).join("\n\n"));
  else log.log(`no guidance for ${pack.model}`);
}

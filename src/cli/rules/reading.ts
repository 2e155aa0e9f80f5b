// The `rules` commands that only read.
import { defineCommand } from "citty";
import { SpecError } from "../../lib/problems.ts";
import { collapse, count } from "../../lib/text.ts";
import type { RuleOptions, RulePack } from "../../lint/pack.ts";
import { EXIT, withArgs } from "../command.ts";
import {
  configOptions,
  json,
  positional,
  repeated,
  ruleFlags,
  type SettingsArgs,
  settingsFlags,
  toggle,
} from "../flags.ts";
import { log, print, printJson, printLines, printTable } from "../output.ts";

export const rule = positional("A rule's id, or its name if only one rule has it");
const common = { ...ruleFlags, json, ...settingsFlags };

/** The project's rules folder, its pins and its model. */
export async function projectOf(args: SettingsArgs): Promise<RuleOptions> {
  const { loadConfig } = await import("../../config/load.ts");
  const { projectRules } = await import("../../lint/load.ts");
  return projectRules(await loadConfig(configOptions(args)));
}

async function packFor(args: SettingsArgs & { model?: string; category?: string[] }): Promise<RulePack> {
  const { loadRules } = await import("../../lint/load.ts");
  const { selectRules } = await import("../../lint/pack.ts");
  const project = await projectOf(args);
  const pack = loadRules({ ...project, model: args.model ?? project.model });
  return selectRules(pack, { categories: args.category });
}

export const list = defineCommand({
  meta: {
    name: "list",
    description: "List the rules that are on, with their severity for a model",
    examples: ["validia rules list -m claude-opus-5-5", "validia rules list --category suite"],
  },
  args: common,
  run: withArgs(async (args) => {
    const pack = await packFor(args);
    const rules = [...pack.rules, ...(args.category.length ? pack.suite_rules : [])];
    const rows = rules.map(({ id, severity, pattern, scope, title, fix }) => {
      const reads = pattern ? scope.join(", ").replace("tool_description", "tools") : "suite";
      return [id, severity, reads, collapse(title || fix)];
    });
    if (args.json) printJson({ label: pack.label, rules });
    else printTable(rows);
    log.log(`rules ${pack.label}: ${count(rules.length, "rule")}`);
  }),
});

export const explain = defineCommand({
  meta: {
    name: "explain",
    description: "Show a rule's advice, pattern, cases and history",
    examples: ["validia rules explain show-reasoning -m claude-sonnet-5-5"],
  },
  args: { rule, model: ruleFlags.model, json, ...settingsFlags },
  run: withArgs(async (args) => {
    const { explainRule, explanationLines } = await import("../../lint/explain.ts");
    const explained = explainRule(await packFor(args), args.rule);
    if (args.json) printJson(explained);
    else printLines(explanationLines(explained));
  }),
});

export const test = defineCommand({
  meta: {
    name: "test",
    description: "Prove the rules against their cases and examples",
    examples: ["validia rules test", "validia rules test --all --target anthropic/default"],
  },
  args: {
    all: toggle("For every target of the core and of the project"),
    target: repeated("TARGET", "With --all: only this target"),
    ...common,
  },
  run: withArgs(async (args) => {
    if (args.target.length && !args.all) throw new SpecError("--target needs --all; for one model, use -m");
    if (args.all && args.model)
      throw new SpecError("--all proves every target, so it takes no -m; narrow it with --target");
    const { failureLines, proofLine, verifyProject, verifyRules } = await import("../../lint/prove.ts");
    const proofs = args.all
      ? verifyProject({ ...(await projectOf(args)), targets: args.target, categories: args.category })
      : [verifyRules(await packFor(args))];
    const failures = proofs.flatMap(failureLines);
    if (args.json) printJson({ failed: failures.length, targets: proofs });
    else printLines([...failures, ...proofs.map(proofLine)]);
    return failures.length ? EXIT.gate : EXIT.ok;
  }),
});

export const versions = defineCommand({
  meta: {
    name: "versions",
    description: "List the releases of the core rules, newest first",
    examples: ["validia rules versions --category wording"],
  },
  args: { category: ruleFlags.category, json },
  run: withArgs(async (args) => {
    const releases = (await import("../../lint/load.ts")).coreReleases(args.category);
    if (args.json) printJson({ releases });
    else printTable(releases.map((one) => [one.category, one.version, one.released, one.changes.join(" ")]));
  }),
});

export const guidance = defineCommand({
  meta: {
    name: "guidance",
    description: "Show the writing advice for a model, with its sources",
    examples: ["validia rules guidance -m gpt-5"],
  },
  args: common,
  run: withArgs(async (args) => {
    const { model, guidance } = await packFor(args);
    if (!model) throw new SpecError("guidance is for a model; name one with -m, or set `model` in validia.toml");
    if (args.json) printJson({ model, guidance });
    else if (guidance.length) print(guidance.map((await import("../../lint/formats.ts")).guidanceText).join("\n\n"));
    else log.log(`no guidance for ${model}`);
  }),
});

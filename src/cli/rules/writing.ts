import { defineCommand, jsonFlag, settingsFlags } from "../command.ts";
import { ruleArgument } from "./flags.ts";

const load = () => import("./save.ts");

const common = {
  version: { type: "string", valueHint: "X.Y.Z", description: "The file's version, where the folder already has one" },
  ...jsonFlag,
  ...settingsFlags,
} as const;

const where = {
  model: { type: "string", alias: "m", valueHint: "MODEL", description: "Write it for this model only" },
  vendor: { type: "boolean", description: "With -m: for all of that provider's models" },
  target: { type: "string", valueHint: "TARGET", description: "default, PROVIDER/default or PROVIDER/MODEL" },
  ...common,
} as const;

const fields = {
  title: { type: "string", valueHint: "TEXT", description: "A short name" },
  pattern: { type: "string", valueHint: "REGEX", description: "What to find, in Python's dialect" },
  fix: { type: "string", valueHint: "TEXT", description: "The advice printed with a finding" },
  severity: {
    type: "string",
    options: ["info", "warn", "error"],
    valueHint: "info|warn|error",
    description: "How severe a finding is",
  },
  models: {
    type: "string",
    valueHint: "GLOB...",
    multiple: true,
    greedy: true,
    description: "The models that get the severity",
  },
  fires: { type: "string", valueHint: "TEXT", multiple: true, description: "A text that must give a finding" },
  quiet: { type: "string", valueHint: "TEXT", multiple: true, description: "A text that must give none" },
} as const;

export const extend = defineCommand({
  meta: { name: "extend", description: "Change some keys of a rule, or add cases to it" },
  examples: [
    "validia rules extend wording/capitals --severity error",
    "validia rules extend length-cap -m gpt-5 --vendor --severity info",
  ],
  args: { ...ruleArgument, ...fields, ...where },
  async run(args) {
    const { extendRule, fieldsOf, save } = await load();
    return save(args, (place) => extendRule(args.rule, fieldsOf(args), place));
  },
});

export const replace = defineCommand({
  meta: { name: "replace", description: "Copy a rule whole into rules/, to edit it there" },
  examples: ["validia rules replace output/length-cap"],
  args: { ...ruleArgument, ...where },
  async run(args) {
    const { replaceRule, save } = await load();
    return save(args, (place) => replaceRule(args.rule, place));
  },
});

export const disable = defineCommand({
  meta: { name: "disable", description: "Switch a rule off" },
  examples: ["validia rules disable context/bullet-wall", "validia rules disable self-verify -m claude-opus-5"],
  args: { ...ruleArgument, ...where },
  async run(args) {
    const { disableRule, save } = await load();
    return save(args, (place) => disableRule(args.rule, place));
  },
});

export const fallback = defineCommand({
  meta: { name: "fallback", description: "Read a core rule as it was at an earlier release" },
  examples: ["validia rules fallback wording/capitals --to 1.0"],
  args: {
    ...ruleArgument,
    to: { type: "string", valueHint: "RELEASE", required: true, description: "1, 1.2 or 1.2.3" },
    ...common,
  },
  async run(args) {
    const { fallBack, save } = await load();
    return save(args, (place) => fallBack(args.rule, args.to, place));
  },
});

export const create = defineCommand({
  meta: { name: "new", description: "Write a rule of your own" },
  examples: [
    "validia rules new brand/old-name --pattern 'Acme Corp' --fix 'Say Acme.' --fires 'Ask Acme Corp.' --quiet 'Ask Acme.'",
  ],
  args: {
    id: { type: "positional", description: "CATEGORY/NAME" },
    ...fields,
    tools: { type: "boolean", description: "It reads tool descriptions rather than prompts" },
    ...where,
  },
  async run(args) {
    const { askForRest, fieldsOf, newRule, save } = await load();
    const given = await askForRest(args.id, {
      ...fieldsOf(args),
      scope: args.tools ? ["tool_description"] : undefined,
    });
    return save(args, (place) => newRule(args.id, given, place));
  },
});

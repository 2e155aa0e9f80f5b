import { defineCommand, jsonFlag, settingsFlags } from "../command.ts";
import { categoryFlag, modelFlag, ruleArgument } from "./flags.ts";

const show = () => import("./show.ts");
const common = { ...modelFlag, ...categoryFlag, ...jsonFlag, ...settingsFlags };

export const list = defineCommand({
  meta: { name: "list", description: "List the rules that are on, with their severity for a model" },
  examples: ["validia rules list -m claude-opus-5-5", "validia rules list --category suite"],
  args: common,
  run: async (args) => (await show()).list(args),
});

export const explain = defineCommand({
  meta: { name: "explain", description: "Show a rule's advice, pattern, cases and history" },
  examples: ["validia rules explain show-reasoning -m claude-sonnet-5-5"],
  args: { ...ruleArgument, ...modelFlag, ...jsonFlag, ...settingsFlags },
  run: async (args) => (await show()).explain(args.rule, args),
});

export const test = defineCommand({
  meta: { name: "test", description: "Prove the rules against their cases and examples" },
  examples: ["validia rules test", "validia rules test --all --target anthropic/default"],
  args: {
    all: { type: "boolean", description: "For every target of the core and of the project" },
    target: { type: "string", valueHint: "TARGET", multiple: true, description: "With --all: only this target" },
    ...common,
  },
  run: async (args) => (await show()).test(args),
});

export const versions = defineCommand({
  meta: { name: "versions", description: "List the releases of the core rules, newest first" },
  examples: ["validia rules versions --category wording"],
  args: { ...categoryFlag, ...jsonFlag },
  run: async (args) => (await show()).versions(args),
});

export const guidance = defineCommand({
  meta: { name: "guidance", description: "Show the writing advice for a model, with its sources" },
  examples: ["validia rules guidance -m gpt-5"],
  args: common,
  run: async (args) => (await show()).guidance(args),
});

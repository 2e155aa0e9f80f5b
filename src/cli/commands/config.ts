import { configFrom, defineCommand, jsonFlag, settingsFlags } from "../command.ts";

export default defineCommand({
  meta: { name: "config", description: "Show every setting, and where its value came from" },
  examples: ["validia config", "validia config run.reps --suite evals/ticket-triage", "validia config --keys"],
  args: {
    key: { type: "positional", required: false, description: "One setting or table, shown with what it outranks" },
    keys: { type: "boolean", description: "List each provider and where its API key comes from" },
    discovery: { type: "boolean", description: "List every place that was searched for settings" },
    suite: {
      type: "string",
      valueHint: "SUITE",
      description: "Show settings as this suite's file or folder sees them",
    },
    ...jsonFlag,
    ...settingsFlags,
  },
  async run(args) {
    await (await import("../show-config.ts")).showConfig(configFrom(args), args);
  },
});

import { defineCommand } from "./command.ts";

export const root = defineCommand({
  meta: { name: "validia", description: "Test prompts and agents" },
  examples: ["validia init --demo", "validia run evals/demo/suite.toml", "validia --version"],
  args: {},
  subCommands: {
    init: () => import("./commands/init.ts"),
    create: () => import("./commands/create.ts"),
    add: () => import("./commands/add.ts"),
    template: () => import("./commands/template.ts"),
    check: () => import("./commands/check.ts"),
    config: () => import("./commands/config.ts"),
    lint: () => import("./commands/lint.ts"),
    rules: () => import("./commands/rules.ts"),
    run: () => import("./commands/run.ts"),
    compare: () => import("./commands/compare.ts"),
    report: () => import("./commands/report.ts"),
    regrade: () => import("./commands/regrade.ts"),
    calibrate: () => import("./commands/calibrate.ts"),
    merge: () => import("./commands/merge.ts"),
    import: () => import("./commands/import.ts"),
    completions: () => import("./commands/completions.ts"),
  },
});

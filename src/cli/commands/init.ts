import { join, resolve } from "node:path";
import { defineCommand } from "citty";
import { displayPath } from "../../lib/files.ts";
import { shellWord } from "../../lib/text.ts";
import { type Values, withArgs } from "../command.ts";
import { json, newSuiteFlags, option, optional, positional, toggle } from "../flags.ts";
import { log, printJson, printLines } from "../output.ts";

const flags = {
  dir: optional(positional("The project's folder; this one by default")),
  ...newSuiteFlags,
  answer: { ...newSuiteFlags.answer, description: "What the prompt answers with (default: label)" },
  demo: toggle("A small program and its suite, which run with no key"),
  url: option("URL", "Start a suite for an agent behind this URL"),
  command: option("COMMAND", "Start a suite for an agent that this command runs"),
  module: option("FILE::NAME", "Start a suite for a TypeScript or JavaScript function"),
  python: option("FILE::NAME", "Start a suite for a Python function or agent"),
  from: option("FILE", "Take the cases from a CSV, TSV, .xlsx, JSONL, JSON or YAML file"),
  prompt: option("FILE", "With --from: the prompt under test"),
  input: option("TEMPLATE", 'With --from: the input, as a column or "{{Subject}}: {{Body}}"'),
  expected: option("COLUMN", "With --from: the column of right answers"),
  force: toggle("Replace validia.toml and the suite's files", { alias: "f" }),
  "no-example": toggle("Write the settings only"),
  json,
};

export type InitArgs = Values<typeof flags>;

export default defineCommand({
  meta: {
    name: "init",
    description: "Set a project up, with an example suite",
    examples: ["validia init", "validia init --demo", "validia init --module agent.ts::agent --answer text"],
  },
  args: flags,
  run: withArgs(async (args) => {
    const root = resolve(args.dir ?? ".");
    const suite = await (await import("../dialogue/init.ts")).firstSuite(args, root);
    const result = (await import("../../author/init.ts")).initProject(root, suite, args.force);

    const file = suite && displayPath(join(root, suite.folder, "suite.toml"), root);
    const steps = root === process.cwd() ? [] : [["cd", displayPath(root)]];
    if (!file) steps.push(["validia", "create"]);
    if (file && suite.check) steps.push(["validia", "check", file, ...suite.check]);
    if (file && !args.demo) steps.push(["validia", "run", file, "--dry-run"]);
    if (file && suite.agent) steps.push(["validia", "run", file]);
    const next = steps.map((words) => words.map(shellWord).join(" "));
    if (args.json) return printJson({ ...result, suite: file, next });
    printLines([...result.written.map((path) => `wrote ${path}`), ...result.kept.map((path) => `kept ${path}`)]);
    log.info(`\nNext, with no key:\n${next.map((line) => `  ${line}`).join("\n")}`);
    if (suite && !suite.agent)
      log.info(
        "Then put a key in .env, such as ANTHROPIC_API_KEY=..., and add -m claude-sonnet-5-5 in place of --dry-run.",
      );
  }),
});

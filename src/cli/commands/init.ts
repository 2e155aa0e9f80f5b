import { defineCommand, jsonFlag, type Values } from "../command.ts";

const args = {
  dir: { type: "positional", required: false, description: "The project's folder; this one by default" },
  evals: { type: "string", valueHint: "DIR", description: "The folder for suites (evals)" },
  answer: {
    type: "string",
    valueHint: "TYPE",
    options: ["label", "json", "text", "tool"],
    description: "label (the default), json, text or tool",
  },
  name: { type: "string", valueHint: "NAME", description: "The suite's name" },
  demo: { type: "boolean", description: "A small program and its suite, which run with no key" },
  url: { type: "string", valueHint: "URL", description: "Start a suite for an agent behind this URL" },
  command: { type: "string", valueHint: "COMMAND", description: "Start a suite for an agent that this command runs" },
  module: {
    type: "string",
    valueHint: "FILE::NAME",
    description: "Start a suite for a TypeScript or JavaScript function",
  },
  python: {
    type: "string",
    valueHint: "FILE::NAME",
    description: "Start a suite for a Python function or Timbal agent",
  },
  from: {
    type: "string",
    valueHint: "FILE",
    description: "Take the cases from a CSV, TSV, .xlsx, JSONL, JSON or YAML file",
  },
  prompt: { type: "string", valueHint: "FILE", description: "With --from: the prompt under test" },
  input: {
    type: "string",
    valueHint: "TEMPLATE",
    description: 'With --from: the input, as a column or "{{Subject}}: {{Body}}"',
  },
  expected: { type: "string", valueHint: "COLUMN", description: "With --from: the column of right answers" },
  force: { type: "boolean", alias: "f", description: "Replace validia.toml and the suite's files" },
  "no-example": { type: "boolean", description: "Write the settings only" },
  ...jsonFlag,
} as const;

export type InitArgs = Values<typeof args>;

export default defineCommand({
  meta: { name: "init", description: "Set a project up, with an example suite" },
  examples: ["validia init", "validia init --demo", "validia init --module agent.ts::agent --answer text"],
  args,
  run: async (values) => (await import("../init.ts")).initCommand(values),
});

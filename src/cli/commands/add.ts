import { defineCommand, jsonFlag, type Values } from "../command.ts";

const args = {
  suite: { type: "positional", description: "A suite.toml, or its folder" },
  id: { type: "string", valueHint: "NAME", description: "The case's id (default: case-N)" },
  input: { type: "string", valueHint: "TEXT", description: "The user turn; - reads it from standard input" },
  tags: { type: "string", valueHint: "A,B", multiple: true, description: "Its tags; the first is its group" },
  expected: { type: "string", valueHint: "VALUE", description: "A label, or the expected table as JSON or TOML" },
  contains: { type: "string", valueHint: "TEXT", multiple: true, description: "A phrase that a text reply must have" },
  "not-contains": { type: "string", valueHint: "TEXT", multiple: true, description: "A phrase that it must not have" },
  matches: { type: "string", valueHint: "REGEX", description: "A pattern that a text reply must match" },
  equals: { type: "string", valueHint: "TEXT", description: "The whole of a text reply" },
  tool: { type: "string", valueHint: "NAME", description: "The tool that must be called, or none" },
  args: { type: "string", valueHint: "JSON", description: "Arguments that the call must have" },
  check: { type: "string", valueHint: "TABLE", multiple: true, description: "A further check, as JSON or TOML" },
  ...jsonFlag,
} as const;

export type AddArgs = Values<typeof args>;

export default defineCommand({
  meta: { name: "add", description: "Add a case to a suite, from questions or from flags" },
  examples: [
    "validia add evals/ticket-triage/suite.toml",
    'validia add evals/ticket-triage --input "The site is down" --expected urgent --tags urgent',
    `validia add evals/support-tools --input "Where is 48213?" --tool lookup_order --args '{"order_id": "48213"}'`,
  ],
  args,
  run: async (values) => (await import("../add-case.ts")).add(values),
});

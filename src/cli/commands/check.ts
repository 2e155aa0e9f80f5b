import { defineCommand, jsonFlag, type Values } from "../command.ts";

const args = {
  suite: { type: "positional", description: "The suite's file" },
  case: { type: "positional", description: "A case's id" },
  reply: {
    type: "string",
    valueHint: "TEXT",
    description: "The reply; without it, it is asked for or read from stdin",
  },
  tool: { type: "string", valueHint: "NAME", multiple: true, description: "A tool that the reply calls, or none" },
  args: {
    type: "string",
    valueHint: "JSON",
    multiple: true,
    description: "That call's arguments; give one for each --tool",
  },
  ...jsonFlag,
} as const;

export type CheckArgs = Values<typeof args>;

export default defineCommand({
  meta: { name: "check", description: "Grade one reply that you supply, calling no model" },
  examples: [
    'validia check evals/ticket-triage/suite.toml outage-login --reply "Urgent."',
    `validia check evals/support-tools/suite.toml order-status --tool lookup_order --args '{"order_id": "48213"}'`,
  ],
  args,
  run: async (values) => (await import("../check.ts")).checkCommand(values),
});

import { defineCommand, settingsFlags, type Values } from "../command.ts";
import { reported, reportFlags } from "../report-flags.ts";

const args = {
  suite: {
    type: "positional",
    multiple: true,
    required: false,
    description: "Suite files, folders or globs; FILE::ID runs one case",
  },
  model: {
    type: "string",
    alias: "m",
    valueHint: "MODEL",
    multiple: true,
    description: "provider:model; repeat it to compare models",
  },
  target: {
    type: "string",
    valueHint: "NAME",
    multiple: true,
    description: "A [targets.NAME] table, in place of the suite's own",
  },
  prompt: {
    type: "string",
    valueHint: "FILE",
    multiple: true,
    description: "In place of the suite's prompt; repeat it to compare prompts",
  },
  judge: { type: "string", valueHint: "MODEL", description: "The model or target that judges" },
  reps: { type: "string", alias: "n", valueHint: "N", description: "Trials per case" },
  concurrency: { type: "string", alias: "j", valueHint: "N", description: "Calls at once, or auto" },
  retries: { type: "string", valueHint: "N", description: "Extra attempts after a passing fault" },
  "fail-under": { type: "string", valueHint: "PERCENT", description: "Exit 1 when the pass rate is lower" },
  baseline: {
    type: "string",
    valueHint: "RUN",
    description: "Compare with a run, last, or git:REVISION's prompt and model",
  },
  "max-drop": {
    type: "string",
    valueHint: "POINTS",
    description: "With --baseline: exit 1 on a larger drop, whatever the verdict",
  },
  "stop-early": { type: "boolean", description: "Stop as soon as the verdict against the bar is settled" },
  case: { type: "string", valueHint: "GLOB", multiple: true, description: "Only the cases whose id matches" },
  tag: {
    type: "string",
    alias: "t",
    valueHint: "TAG",
    multiple: true,
    description: "Only the cases with any of these tags",
  },
  "exclude-tag": { type: "string", valueHint: "TAG", multiple: true, description: "Leave out the cases with this tag" },
  failed: { type: "string", valueHint: "RUN", description: "Only the cases that did not pass in that run" },
  shard: { type: "string", valueHint: "I/N", description: "Only this part of the cases, for merge to join" },
  resume: {
    type: "string",
    valueHint: "RUN",
    bare: "last",
    description: "Finish a run (by default the last): only what is missing or errored",
  },
  budget: { type: "string", valueHint: "USD", description: "Stop, resumably, once this command has spent this much" },
  "max-calls": {
    type: "string",
    valueHint: "N",
    description: "Stop, resumably, once this command has made this many calls",
  },
  cache: { type: "boolean", description: "Replay stored model replies for unchanged requests" },
  batch: { type: "boolean", description: "Use the provider's Batch API: half price, and up to a day" },
  output: { type: "string", alias: "o", valueHint: "DIR", description: "Where the run folder goes" },
  runnable: {
    type: "string",
    valueHint: "FILE::NAME",
    description: "For Timbal's files: the runnable of evals that name none",
  },
  targets: { type: "string", valueHint: "FILE", description: "For AgentV's files: the targets.yaml to use" },
  threshold: {
    type: "string",
    valueHint: "SCORE",
    description: "For AgentV's files: the score that passes, from 0 to 1",
  },
  "dry-run": { type: "boolean", description: "Check everything and show what would be sent, calling nothing" },
  ...reportFlags,
  ...settingsFlags,
} as const;

export type RunArgs = Values<typeof args>;

export default defineCommand({
  meta: { name: "run", description: "Send every case to a model or an agent, and grade the answers" },
  examples: [
    "validia run evals/ticket-triage/suite.toml -m claude-sonnet-5-5 --dry-run",
    "validia run evals/ticket-triage/suite.toml -m claude-sonnet-5-5 -n 3 --fail-under 90",
    "validia run evals -m claude-sonnet-5-5 --baseline git:origin/main",
  ],
  args,
  run: reported(async (values) => (await import("../run.ts")).runCommand(values)),
});

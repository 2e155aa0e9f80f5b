import type { CoreRule, Severity } from "./rule.ts";

function rule(name: string, severity: Severity, title: string, fix: string): CoreRule {
  const id = `suite/${name}`;
  return {
    id,
    later_id: id,
    layers: [{ target: "default", version: "1.0.0", keys: { title, severity, fix, pattern: "" } }],
  };
}

/** These read a suite's cases rather than a text; see suite.ts. A project may disable them or change their severity. */
export const SUITE_RULES: CoreRule[] = [
  rule(
    "conflicting-input",
    "error",
    "One input, two different answers expected",
    "No reply can pass both, so correct one or remove it.",
  ),
  rule(
    "constant-answer",
    "warn",
    "One constant answer passes 70% of the cases or more",
    "Add cases that expect other answers, or a high rate will show little.",
  ),
  rule(
    "duplicate-input",
    "warn",
    "The same input twice",
    "It counts twice and makes the interval look tighter than it is, so merge the two or use --reps.",
  ),
  rule(
    "input-in-prompt",
    "warn",
    "A case's input is copied into the prompt",
    "The case then tests copying, so give the prompt another example.",
  ),
  rule(
    "uncalled-tool",
    "warn",
    "A tool that no case calls",
    "Add a case that expects a call to it, or remove the tool.",
  ),
  rule(
    "unnamed-label",
    "warn",
    "A label that the prompt never names",
    "Name it in the prompt as it is spelt here, since the model is not sent the suite's labels.",
  ),
  rule("unused-label", "warn", "A label that no case expects", "Add a case that expects it, or remove the label."),
];

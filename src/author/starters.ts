import type { AnswerType, TargetSpec } from "../core/types.ts";
// What `init` writes. The files are kept as they are written, in starters/.
import { tomlDocument } from "../lib/toml-text.ts";
import files from "./starters.generated.json" with { type: "json" };

/** Each example's usual name, and the arguments of a `check` that passes on it. */
export const STARTERS: Record<AnswerType, { name: string; check: string[] }> = {
  label: { name: "ticket-triage", check: ["outage-login", "--reply", "Urgent."] },
  json: {
    name: "ticket-fields",
    check: ["crash-on-save", "--reply", '{"category": "bug", "priority": "high", "summary": "Saving crashes."}'],
  },
  text: { name: "help-answers", check: ["export-data", "--reply", "Settings > Export gives you a ZIP file."] },
  tool: { name: "support-tools", check: ["order-status", "--tool", "lookup_order", "--args", '{"order_id": "48213"}'] },
};

/** The files of an example suite, by name. With a target, the agent answers and there is no prompt. */
export function starterFiles(answer: AnswerType, target?: TargetSpec): Record<string, string> {
  const { "suite.toml": suite, "prompt.md": prompt, ...others } = files[answer];
  if (!target) return { "suite.toml": suite, "prompt.md": prompt, ...others };
  const settings = tomlDocument({ targets: { agent: target } });
  return { "suite.toml": suite.replace(/^prompt = .*/m, 'target = "agent"'), "validia.toml": settings, ...others };
}

/** The label example's cases against a real classifier, and a naive one, so that a first run has failures to look at. */
export function demoFiles(): Record<string, string> {
  const head = 'description = "Tests the ticket classifier beside this file"\ntarget = "classifier"\n\n';
  const suite = files.label["suite.toml"];
  const { "validia.toml": settings, ...program } = files.demo;
  return { "suite.toml": head + suite.slice(suite.indexOf("[grade]")), "validia.toml": settings, ...program };
}

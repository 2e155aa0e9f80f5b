import type { AnswerType, TargetSpec } from "../core/types.ts";
import { pathFrom } from "../formats/data.ts";
import { kindAt } from "../lib/files.ts";
import { SpecError } from "../lib/problems.ts";
import { quote } from "../lib/text.ts";

export const AGENT_KINDS = ["url", "command", "module", "python"] as const;

/** The target's table for a flag of `init`. Paths were typed from the working folder, and will be read from `dir`. */
export function agentSpec(
  kind: (typeof AGENT_KINDS)[number],
  value: string,
  dir: string,
  answer: AnswerType,
): TargetSpec {
  const calls = answer === "tool";
  if (kind === "url") {
    if (!/^https?:\/\/./.test(value))
      throw new SpecError(`--url: expected an http:// or https:// address, got ${quote(value)}`);
    return { url: value, body: { input: "{{input}}" }, answer: "answer", tool_calls: calls ? "tool_calls" : undefined };
  }
  if (kind === "command") {
    const words = value.matchAll(/"([^"]*)"|'([^']*)'|\S+/g);
    const command = Array.from(words, ([word, double, single]) => double ?? single ?? word);
    return { command, cwd: pathFrom(dir, "."), reply: calls ? "json" : undefined };
  }
  const [file = "", name = "agent"] = value.split("::");
  if (kindAt(file) === "file") return { [kind]: `${pathFrom(dir, file)}::${name}` };
  const cure = value.includes("::") ? "correct the path" : "write it as FILE::NAME";
  throw new SpecError(`--${kind}: no such file: ${file}; ${cure}`);
}

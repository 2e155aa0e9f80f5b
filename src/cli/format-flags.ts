// The flags of `run` that only some suite formats read.
import type { Values } from "./command.ts";
import { numberFlag, option } from "./flags.ts";

export const formatFlags = {
  runnable: option("FILE::NAME", "For Timbal's files: the runnable of evals that name none"),
  targets: option("FILE", "For AgentV's files: the targets.yaml to use"),
  threshold: option("SCORE", "For AgentV's files: the score that passes, from 0 to 1"),
};

/** Those flags as the options of a load. */
export function formatOptions(args: Values<typeof formatFlags>) {
  return {
    runnable: args.runnable,
    targetsFile: args.targets,
    threshold: numberFlag("--threshold", args.threshold, 1),
  };
}

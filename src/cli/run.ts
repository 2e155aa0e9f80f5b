import { dirname, join } from "node:path";
import { displayPath, kindAt } from "../base/files.ts";
import { SpecError } from "../base/problems.ts";
import { shellWord } from "../base/text.ts";
import { dryRun, evaluate, type EvaluateOptions } from "../evaluate/index.ts";
import type { RunResult } from "../run/types.ts";
import { numberFlag } from "./args.ts";
import { configFrom, EXIT } from "./command.ts";
import type { RunArgs } from "./commands/run.ts";
import { log, print, printJson } from "./output.ts";
import { watched } from "./progress.ts";
import { exitFor, showEvaluation } from "./results.ts";

const split = (lists: string[]): string[] => lists.flatMap((list) => list.split(",").map((item) => item.trim()));

function optionsOf(args: RunArgs): EvaluateOptions {
  const same = [
    "model",
    "target",
    "judge",
    "reps",
    "concurrency",
    "retries",
    "output",
    "budget",
    "failed",
    "shard",
    "resume",
    "batch",
    "baseline",
    "runnable",
  ] as const;
  return {
    ...Object.fromEntries(same.map((flag) => [flag, args[flag]])),
    ...configFrom(args),
    prompts: args.prompt,
    failUnder: args["fail-under"],
    maxDrop: numberFlag("--max-drop", args["max-drop"], 0, 100),
    targetsFile: args.targets,
    threshold: numberFlag("--threshold", args.threshold, 0, 1),
    stopEarly: args["stop-early"],
    maxCalls: args["max-calls"],
    cache: args.cache || undefined,
    cases: args.case,
    tags: split(args.tag),
    excludeTags: split(args["exclude-tag"]),
    scripts: true,
  };
}

/** `--resume` takes the word after it, so a suite typed there would be looked for as a run. */
function refuseMisplacedSuite({ resume, suite }: RunArgs): void {
  if (resume === undefined) return;
  const kind = resume === "last" ? undefined : kindAt(resume);
  if (kind && !kindAt(join(kind === "file" ? dirname(resume) : resume, "run.json"))) {
    const cure = `if it is a suite, put it first: validia run ${[...suite, resume].map(shellWord).join(" ")} --resume`;
    throw new SpecError(`--resume takes a run folder, and ${displayPath(resume)} is not one; ${cure}`);
  }
  if (!suite.length)
    throw new SpecError(`--resume needs the suite too: validia run SUITE --resume ${shellWord(resume)}`);
}

export async function runCommand(args: RunArgs): Promise<number> {
  refuseMisplacedSuite(args);
  const options = optionsOf(args);
  if (args["dry-run"]) return showPlans(args, options);
  const { result, interrupted } = await watched((watch) => evaluate(args.suite, { ...options, ...watch }));
  const { runs, verdict } = result;
  await showEvaluation(result, args);
  // Where nothing was answered there is nothing to keep, and the cure may be a change that a resume would refuse.
  if (
    interrupted ||
    (verdict === "error" &&
      runs.some(({ summary }) => summary.served_models.length || summary.graded || !summary.trials))
  )
    log.info(`To run only what is missing or errored:\n  ${resumeCommand(runs)}`);
  return interrupted ? EXIT.interrupted : exitFor(verdict);
}

async function showPlans(args: RunArgs, options: EvaluateOptions): Promise<number> {
  const plans = await dryRun(args.suite, {
    ...options,
    onEvent: (event) => event.type === "note" && log.info(event.message),
  });
  const problems = [...new Set(plans.flatMap((plan) => plan.problems))];
  if (args.json) printJson(plans.length === 1 ? plans[0] : { problems, runs: plans });
  else print(plans.map((await import("../report/dry-run.ts")).renderDryRun).join("\n\n"));
  if (problems.length) throw new SpecError(problems);
  log.info("dry run: nothing was called");
  return EXIT.ok;
}

/** The command as it was typed, with the run to finish. */
function resumeCommand(runs: RunResult[]): string {
  const typed = process.argv.slice(2);
  const kept = typed.filter(
    (word, at) => !/^--resume(=|$)/.test(word) && !(typed[at - 1] === "--resume" && !word.startsWith("-")),
  );
  return ["validia", ...kept, "--resume", runs.length === 1 ? displayPath(runs[0]!.folder) : "last"]
    .map(shellWord)
    .join(" ");
}

import { join, relative, resolve, sep } from "node:path";
import { demoFiles, initProject, starterFiles } from "../author/init.ts";
import { folderName, suiteName } from "../author/paths.ts";
import { STARTERS } from "../author/starters/examples.ts";
import { displayPath, kindAt } from "../base/files.ts";
import { SpecError } from "../base/problems.ts";
import { printable, quote, shellWord } from "../base/text.ts";
import type { AnswerType, TargetSpec } from "../suite/types.ts";
import { type Ask, withQuestions } from "./ask.ts";
import type { InitArgs } from "./commands/init.ts";
import { fits } from "./dialogue/answers.ts";
import { ANSWER_TYPES } from "./dialogue/answer-types.ts";
import { isTerminal, log, print, printJson } from "./output.ts";

const AGENTS = ["url", "command", "module", "python"] as const;

const [nameProblem, folderProblem] = [fits(suiteName), fits(folderName)];

interface NewSuite {
  folder: string;
  files: Record<string, string>;
  /** The arguments of a `check` that passes, where one is known. */
  check?: string[];
}

export async function initCommand(args: InitArgs): Promise<void> {
  const root = resolve(args.dir ?? ".");
  refuseBadFlags(args);
  const asks = isTerminal(0) && !args.demo;
  const suite = args["no-example"]
    ? undefined
    : await (asks ? withQuestions((ask) => newSuite(args, root, ask)) : newSuite(args, root));
  const result = initProject(root, suite, args.force);

  const file = suite && displayPath(join(root, suite.folder, "suite.toml"), root);
  const agent = args.demo || AGENTS.some((kind) => args[kind]);
  const steps = [
    root !== process.cwd() && ["cd", displayPath(root)],
    !file && ["validia", "create"],
    suite?.check && ["validia", "check", file!, ...suite.check],
    !!file && !args.demo && ["validia", "run", file, "--dry-run"],
    !!file && agent && ["validia", "run", file],
  ];
  const next = steps.flatMap((words) => (words ? words.map(shellWord).join(" ") : []));
  if (args.json) return printJson({ ...result, suite: file, next });
  print(
    [...result.written.map((path) => `wrote ${path}`), ...result.kept.map((path) => `kept ${path}`)]
      .map(printable)
      .join("\n"),
  );
  log.info(`\nNext, with no key:\n${next.map((line) => `  ${line}`).join("\n")}`);
  if (file && !agent)
    log.info(
      `Then put a key in .env, such as ANTHROPIC_API_KEY=..., and add -m claude-sonnet-5-5 in place of --dry-run.`,
    );
}

function refuseBadFlags(args: InitArgs): void {
  const starts = (["demo", "from", "no-example", ...AGENTS] as const).filter((flag) => args[flag]);
  const [name, folder] = [
    args.name !== undefined && nameProblem(args.name),
    args.evals !== undefined && folderProblem(args.evals),
  ];
  const problems = [
    starts.length > 1 && `${starts.map((flag) => `--${flag}`).join(" and ")} do not go together; keep one`,
    args.demo && args.answer && args.answer !== "label" && "--demo answers with a label; leave out --answer",
    ...(["prompt", "input", "expected"] as const).map(
      (flag) => args[flag] && !args.from && `--${flag} goes with --from`,
    ),
    name && `--name: ${quote(args.name)} will not do; ${name}`,
    folder && `--evals: ${quote(args.evals)} will not do; ${folder}`,
  ].filter((problem) => typeof problem === "string");
  if (problems.length) throw new SpecError(problems);
}

async function newSuite(args: InitArgs, root: string, ask?: Ask): Promise<NewSuite> {
  const typed = args.evals ?? (await ask?.text("Folder for eval suites", { default: "evals", check: folderProblem }));
  const evals = typed?.replaceAll("\\", "/") ?? "evals";
  if (args.from) return (await import("./init-from.ts")).suiteFromTable({ ...args, from: args.from }, root, evals, ask);
  const kind = AGENTS.find((flag) => args[flag]);
  const answer: AnswerType =
    args.answer ?? (await ask?.choice("What does the prompt answer with?", ANSWER_TYPES, "label")) ?? "label";
  const starter = STARTERS[answer];
  const usual = args.demo ? "demo" : kind ? "agent" : starter.name;
  const check = (name: string): string | undefined =>
    nameProblem(name) ??
    (!args.force && kindAt(join(root, evals, name, "suite.toml"))
      ? "there is a suite of that name; pick another"
      : undefined);
  const folder = join(evals, args.name ?? (await ask?.text("Suite name", { default: usual, check })) ?? usual);
  if (args.demo) return { folder, files: demoFiles() };
  const files = starterFiles(answer, kind && agentSpec(kind, args[kind]!, join(root, folder), answer));
  return { folder, files, check: [String(starter.suite.cases[0]!.id), ...starter.check] };
}

/** The target's table. Its paths were typed from the working folder, and will be read from the suite's. */
function agentSpec(kind: (typeof AGENTS)[number], value: string, dir: string, answer: AnswerType): TargetSpec {
  const fromSuite = (path: string): string => relative(dir, resolve(path)).replaceAll(sep, "/") || ".";
  if (kind === "url") {
    if (!/^https?:\/\/./.test(value))
      throw new SpecError(`--url: expected an http:// or https:// address, got ${quote(value)}`);
    return {
      url: value,
      body: { input: "{{input}}" },
      answer: "answer",
      tool_calls: answer === "tool" ? "tool_calls" : undefined,
    };
  }
  if (kind === "command") {
    const command = [...value.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(
      ([word, double, single]) => double ?? single ?? word,
    );
    return { command, cwd: fromSuite("."), reply: answer === "tool" ? "json" : undefined };
  }
  const [file, name = "agent"] = value.split("::") as [string, string?];
  if (kindAt(file) !== "file")
    throw new SpecError(
      `--${kind}: no such file: ${file}; ${value.includes("::") ? "correct the path" : "write it as FILE::NAME"}`,
    );
  return { [kind]: `${fromSuite(file)}::${name}` };
}

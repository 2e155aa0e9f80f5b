import { basename, isAbsolute, join, resolve } from "node:path";
import * as z from "zod";
import { isTable, type Table, toJson, tryJson } from "../lib/json.ts";
import { failureOf, type ProcessResult, runProcess } from "../lib/process/index.ts";
import { programsIn } from "../lib/process/shell-line.ts";
import { clip, excerpt } from "../lib/text.ts";
import { text } from "../lib/validate.ts";
import { defineCheck } from "./define.ts";
import { codeKeys, readVerdict, timeoutOf, trialOf } from "./trial.ts";
import type { Finding, GradeContext, Needs, Subject } from "./types.ts";

/** The protocol that a user's script speaks: how it is told of a trial, and how its output is read. */
export interface Dialect {
  /** The JSON for its stdin. */
  payload(subject: Subject, config: Table | undefined): unknown;
  /** Variables to add to its environment. */
  env?(subject: Subject): GradeContext["env"];
  /** The object that it printed before exiting 0. Throw where that is no verdict. */
  read(printed: Table): Finding;
  /** Such an object, for a script that printed none. */
  example: string;
  /** The verdict of a command that gives one by its exit code alone, if this is such a one. */
  byExit?(command: string[], result: ProcessResult): Finding | undefined;
}

/** By the name that a check's `dialect` gives. */
const dialects: Record<string, () => Dialect | Promise<Dialect>> = {
  validia: () => ({ payload: trialOf, read: readVerdict, example: '{"pass": true}' }),
  "agentv-2": async () => (await import("../compat/agentv/script-dialect.ts")).agentv2,
  "agentv-4": async () => (await import("../compat/agentv/script-dialect.ts")).agentv4,
};

export const scriptSchema = z.strictObject({
  script: z
    .array(z.string(), { error: 'expected a list of the program and its arguments, such as ["python3", "tone.py"]' })
    .refine(([program]) => program?.trim(), "must start with a program"),
  cwd: text.optional(),
  dialect: z.enum(Object.keys(dialects)).optional(),
  ...codeKeys,
});
type Script = z.infer<typeof scriptSchema>;

export function scriptNeeds({ script, cwd }: Script): Needs {
  const inShell = script[0] === "sh" && script[1] === "-c" ? programsIn(script[2] ?? "") : [];
  const programs = [script[0]!, ...inShell].map((name) => ({ name, cwd }));
  return { scripts: true, programs, files: script.map((word) => (cwd && !isAbsolute(word) ? join(cwd, word) : word)) };
}

async function start(check: Script, subject: Subject, context: GradeContext): Promise<[ProcessResult, Dialect]> {
  const dialect = await dialects[check.dialect ?? "validia"]!();
  const result = await runProcess({
    command: check.script,
    cwd: resolve(context.dir, check.cwd ?? "."),
    // Python would otherwise read and write in the locale's encoding, which on Windows is not UTF-8.
    env: { PYTHONUTF8: "1", ...context.env, ...dialect.env?.(subject) },
    stdin: `${toJson(dialect.payload(subject, check.config))}\n`,
    timeout_ms: timeoutOf(check),
    signal: context.signal,
  });
  return [result, dialect];
}

function printed(result: ProcessResult): string {
  const failure = failureOf(result) ?? (result.garbled && "printed bytes that are not UTF-8");
  if (failure) throw new Error(failure);
  return result.stdout;
}

/** What a script printed, given the trial. It throws unless the script ran to a clean end. */
export async function runScript(check: Script, subject: Subject, context: GradeContext): Promise<string> {
  return printed((await start(check, subject, context))[0]);
}

export default defineCheck({
  name: "script",
  schema: scriptSchema,
  needs: scriptNeeds,
  cited: true,
  describe: ({ script: [program, ...rest] }) => clip([basename(program!), ...rest].join(" ").replace(/\s+/g, " ")),
  async run(check, subject, context) {
    const [result, dialect] = await start(check, subject, context);
    const byExit = dialect.byExit?.(check.script, result);
    if (byExit) return byExit;
    const said = tryJson(printed(result));
    if (isTable(said)) return dialect.read(said);
    const what = result.stdout.trim() ? excerpt(result.stdout) : "nothing";
    throw new Error(`printed ${what}; print one JSON object such as ${dialect.example}, and all else to stderr`);
  },
});

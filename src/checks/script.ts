import { basename, isAbsolute, join, resolve } from "node:path";
import * as z from "zod";
import { toJson } from "../base/json.ts";
import { failureOf, type ProcessResult, runProcess } from "../base/process.ts";
import { programsIn } from "../base/shell.ts";
import { clip } from "../base/text.ts";
import { text } from "../base/validate.ts";
import { type Dialect, dialects } from "./dialects.ts";
import { codeKeys, timeoutOf } from "./trial.ts";
import { defineCheck, type GradeContext, type Needs, type Subject } from "./types.ts";

export const scriptSchema = z.strictObject({
  script: z
    .array(z.string(), { error: 'expected a list of the program and its arguments, such as ["python3", "tone.py"]' })
    .refine(([program]) => program?.trim(), "must start with a program"),
  cwd: text.optional(),
  dialect: z.enum(Object.keys(dialects)).optional(),
  ...codeKeys,
});
type Script = z.infer<typeof scriptSchema>;

export const scriptNeeds = ({ script, cwd }: Script): Needs => ({
  scripts: true,
  programs: [script[0]!, ...(script[0] === "sh" && script[1] === "-c" ? programsIn(script[2] ?? "") : [])].map(
    (name) => ({ name, cwd }),
  ),
  files: script.map((word) => (cwd && !isAbsolute(word) ? join(cwd, word) : word)),
});

async function start(check: Script, subject: Subject, context: GradeContext): Promise<[ProcessResult, Dialect]> {
  const dialect = await dialects[check.dialect ?? "validia"]!();
  const result = await runProcess({
    command: check.script,
    cwd: resolve(context.dir, check.cwd ?? "."),
    // Python would otherwise read and write in the locale's encoding, which on Windows is not UTF-8.
    env: { PYTHONUTF8: "1", ...context.env, ...dialect.env?.(subject) },
    stdin: `${toJson(await dialect.payload(subject, check.config, context))}\n`,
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
  schema: scriptSchema,
  needs: scriptNeeds,
  cited: true,
  describe: ({ script: [program, ...rest] }) => clip([basename(program!), ...rest].join(" ").replace(/\s+/g, " ")),
  async run(check, subject, context) {
    const [result, dialect] = await start(check, subject, context);
    return dialect.byExit?.(check.script, result) ?? dialect.read(printed(result));
  },
});

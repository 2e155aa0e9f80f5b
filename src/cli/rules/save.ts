import { messageOf } from "../../base/problems.ts";
import { compilePattern } from "../../base/regex.ts";
import { count, printable } from "../../base/text.ts";
import { projectRules } from "../../lint/inputs.ts";
import { checkNewId, type RuleFields, type WriteOptions, type Written } from "../../lint/write.ts";
import { loadConfig } from "../../settings/load.ts";
import { withQuestions } from "../ask.ts";
import { configFrom, EXIT, type settingsFlags, type Values } from "../command.ts";
import { isTerminal, log, print, printJson } from "../output.ts";
import { failureLines } from "./show.ts";

export { disableRule, extendRule, fallBack, newRule, replaceRule } from "../../lint/write.ts";

export function fieldsOf({ title, pattern, fix, severity, models, fires, quiet }: RuleFields): RuleFields {
  return { title, pattern, fix, severity, models, fires, quiet };
}

function patternProblem(source: string): string | undefined {
  try {
    compilePattern(source);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** In a terminal, asks for what a new rule lacks. */
export async function askForRest(id: string, given: RuleFields): Promise<RuleFields> {
  checkNewId(id);
  const { pattern, fix, fires, quiet } = given;
  if ((pattern && fix && fires?.length && quiet?.length) || !isTerminal(0)) return given;
  return withQuestions(async (ask) => ({
    ...given,
    pattern: pattern ?? (await ask.text("The pattern to find", { check: patternProblem })),
    fix: fix ?? (await ask.text("The advice to print with a finding")),
    fires: fires?.length ? fires : [await ask.text("A text that must give a finding")],
    quiet: quiet?.length ? quiet : [await ask.text("A text that must give none")],
  }));
}

type Args = Values<typeof settingsFlags> &
  Pick<WriteOptions, "model" | "vendor" | "target" | "version"> & { json: boolean };

export async function save(args: Args, write: (place: WriteOptions) => Written): Promise<number> {
  const { model, vendor, target, version } = args;
  const written = write({ ...projectRules(await loadConfig(configFrom(args))), model, vendor, target, version });
  const { files, proof } = written;
  if (args.json) printJson(written);
  else print([...files.map((file) => `wrote ${file}`), ...failureLines(proof)].map(printable).join("\n"));
  if (!files.length) {
    log.error(`${written.rule} fails its cases, so nothing was written`);
    return EXIT.gate;
  }
  if (proof.cases) log.log(`${written.rule} passes ${count(proof.cases, "case")} for ${proof.target}`);
  return EXIT.ok;
}

import { defineCommand } from "citty";
import type { SuiteSpec } from "../../author/specs.ts";
import { withoutUndefined } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import { count, shellWord } from "../../lib/text.ts";
import { type Values, withArgs } from "../command.ts";
import { json, newSuiteFlags, option } from "../flags.ts";
import { isTerminal, log, printJson, printLines } from "../output.ts";

export default defineCommand({
  meta: {
    name: "create",
    description: "Build a suite of your own from questions: prompt, grader and cases",
    examples: ["validia create", "validia create --name refunds --answer label", "validia create --spec refunds.json"],
  },
  args: { ...newSuiteFlags, spec: option("FILE", "Take every answer from a JSON file, and ask nothing"), json },
  run: withArgs(async (args) => {
    const { createSuite } = await import("../../author/create.ts");
    const { describeSuite } = await import("../../author/describe.ts");
    const described = describeSuite(await createSuite(await specFrom(args.spec, args)), ".");
    if (args.json) return printJson(described);
    printLines([`created ${described.path}, with ${count(described.cases.length, "case")}`]);
    log.log(`next: validia run ${shellWord(described.path)} -m MODEL`);
  }),
});

async function specFrom(file: string | undefined, given: Values<typeof newSuiteFlags>): Promise<SuiteSpec> {
  if (file === undefined) {
    if (isTerminal(0)) return (await import("../dialogue/create.ts")).askSuite(given);
    throw new SpecError(
      "create asks questions, so it needs a terminal; in a script, use --spec FILE or `validia init`",
    );
  }
  const { data } = (await import("../../lib/json-file.ts")).readJson(file);
  const flags = withoutUndefined({ folder: given.evals, name: given.name, answer: given.answer });
  return { ...(data as SuiteSpec), ...flags };
}

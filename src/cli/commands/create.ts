import { SpecError } from "../../base/problems.ts";
import { count, printable, shellWord } from "../../base/text.ts";
import { defineCommand, jsonFlag } from "../command.ts";
import { isTerminal, log, print, printJson } from "../output.ts";

export default defineCommand({
  meta: { name: "create", description: "Build a suite of your own from questions: prompt, grader and cases" },
  examples: ["validia create", "validia create --name refunds --answer label", "validia create --spec refunds.json"],
  args: {
    evals: { type: "string", valueHint: "DIR", description: "The folder for suites (default: evals)" },
    answer: {
      type: "string",
      valueHint: "TYPE",
      options: ["label", "json", "text", "tool"],
      description: "What the prompt answers with: label, json, text or tool",
    },
    name: { type: "string", valueHint: "NAME", description: "The suite's name" },
    spec: { type: "string", valueHint: "FILE", description: "Take every answer from a JSON file, and ask nothing" },
    ...jsonFlag,
  },
  async run({ spec: file, json, ...given }) {
    if (file === undefined && !isTerminal(0)) {
      throw new SpecError(
        "create asks questions, so it needs a terminal; in a script, use --spec FILE or `validia init`",
      );
    }
    const { createSuite } = await import("../../author/create.ts");
    let spec;
    if (file === undefined) {
      const template = (await import("../../prompt/template.ts")).projectTemplate();
      const [{ withQuestions }, { askSuite }] = await Promise.all([
        import("../ask.ts"),
        import("../dialogue/create.ts"),
      ]);
      spec = await withQuestions((ask) => askSuite(ask, template, given));
    } else {
      const flags = Object.entries({ folder: given.evals, name: given.name, answer: given.answer });
      const { data } = (await import("../../base/json-file.ts")).readJson(file);
      spec = { ...(data as object), ...Object.fromEntries(flags.filter(([, value]) => value !== undefined)) };
    }
    const described = (await import("../../author/describe.ts")).describeSuite(await createSuite(spec as never), ".");
    if (json) return printJson(described);
    print(printable(`created ${described.path}, with ${count(described.cases.length, "case")}`));
    log.log(`next: validia run ${shellWord(described.path)} -m MODEL`);
  },
});

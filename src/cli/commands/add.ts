import { defineCommand } from "citty";
import type { CaseSpec } from "../../author/specs.ts";
import { displayPath, MAX_FILE_BYTES } from "../../lib/files.ts";
import { SpecError } from "../../lib/problems.ts";
import { count } from "../../lib/text.ts";
import { withArgs } from "../command.ts";
import { json, option, positional, repeated } from "../flags.ts";
import { isTerminal, printJson, printLines, readStdin } from "../output.ts";

export default defineCommand({
  meta: {
    name: "add",
    description: "Add a case to a suite, from questions or from flags",
    examples: [
      "validia add evals/ticket-triage/suite.toml",
      'validia add evals/ticket-triage --input "The site is down" --expected urgent --tags urgent',
      `validia add evals/support-tools --input "Where is 48213?" --tool lookup_order --args '{"order_id": "48213"}'`,
    ],
  },
  args: {
    suite: positional("A suite.toml, or its folder"),
    id: option("NAME", "The case's id (default: case-N)"),
    input: option("TEXT", "The user turn; - reads it from standard input"),
    tags: repeated("A,B", "Its tags; the first is its group"),
    expected: option("VALUE", "A label, or the expected table as JSON or TOML"),
    contains: repeated("TEXT", "A phrase that a text reply must have"),
    "not-contains": repeated("TEXT", "A phrase that it must not have"),
    matches: option("REGEX", "A pattern that a text reply must match"),
    equals: option("TEXT", "The whole of a text reply", { mayBeEmpty: true }),
    tool: option("NAME", "The tool that must be called, or none"),
    args: option("JSON", "Arguments that the call must have"),
    check: repeated("TABLE", "A further check, as JSON or TOML"),
    json,
  },
  run: withArgs(async (args) => {
    const { appendCase, suiteFile } = await import("../../author/add.ts");
    const { caseFrom, hasAnswer, wholeCase } = await import("../../author/typed-case.ts");
    const file = suiteFile(args.suite);
    const piped = args.input === "-";
    const input = piped ? (await readStdin(MAX_FILE_BYTES)).replaceAll("\r\n", "\n").replace(/\n$/, "") : args.input;
    const typed = { ...args, input };

    let spec: CaseSpec | undefined;
    if (isTerminal(0) && !piped && (input === undefined || !hasAnswer(typed))) {
      spec = await (await import("../dialogue/add.ts")).askNewCase(file, (type) => caseFrom(typed, type));
    } else if (input === undefined) {
      throw new SpecError("add has no terminal to ask on; give the case with --input and --expected (see --help)");
    }
    const suite = await appendCase(file, (text) => (spec ??= wholeCase(typed, text, file)), true);
    const added = spec!.id;
    if (args.json) printJson({ added, ...(await import("../../author/describe.ts")).describeSuite(suite, ".") });
    else printLines([`added ${added} to ${displayPath(file)}, which now has ${count(suite.cases.length, "case")}`]);
  }),
});

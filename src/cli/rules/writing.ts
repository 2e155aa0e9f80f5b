// The `rules` commands that write a project's rule files.
import { defineCommand } from "citty";
import { count } from "../../lib/text.ts";
import type { RuleFields } from "../../lint/rule.ts";
import type * as Writers from "../../lint/write.ts";
import { EXIT, type Values, withArgs } from "../command.ts";
import { json, oneOf, option, positional, repeated, required, settingsFlags, toggle } from "../flags.ts";
import { isTerminal, log, printJson, printLines } from "../output.ts";
import { projectOf, rule } from "./reading.ts";

const common = {
  version: option("X.Y.Z", "The file's version, where the folder already has one"),
  json,
  ...settingsFlags,
};

const where = {
  model: option("MODEL", "Write it for this model only", { alias: "m" }),
  vendor: toggle("With -m: for all of that provider's models"),
  target: option("TARGET", "default, PROVIDER/default or PROVIDER/MODEL"),
};

const fields = {
  title: option("TEXT", "A short name"),
  pattern: option("REGEX", "What to find, in Python's dialect"),
  fix: option("TEXT", "The advice printed with a finding"),
  severity: oneOf(["info", "warn", "error"], "How severe a finding is"),
  models: repeated("GLOB...", "The models that get the severity", { greedy: true }),
  fires: repeated("TEXT", "A text that must give a finding"),
  quiet: repeated("TEXT", "A text that must give none"),
};

function fieldsOf({ title, pattern, fix, severity, models, fires, quiet }: Values<typeof fields>): RuleFields {
  return { title, pattern, fix, severity, models, fires, quiet };
}

async function save(
  args: Values<typeof common> & Partial<Values<typeof where>>,
  write: (writers: typeof Writers, place: Writers.WriteOptions) => Writers.Written,
): Promise<number> {
  const { failureLines } = await import("../../lint/prove.ts");
  const { model, vendor, target, version } = args;
  const place = { ...(await projectOf(args)), model, vendor, target, version };
  const written = write(await import("../../lint/write.ts"), place);
  const { files, proof } = written;
  if (args.json) printJson(written);
  else printLines([...files.map((file) => `wrote ${file}`), ...failureLines(proof)]);
  if (!files.length) log.error(`${written.rule} fails its cases, so nothing was written`);
  else if (proof.cases) log.log(`${written.rule} passes ${count(proof.cases, "case")} for ${proof.target}`);
  return files.length ? EXIT.ok : EXIT.gate;
}

export const extend = defineCommand({
  meta: {
    name: "extend",
    description: "Change some keys of a rule, or add cases to it",
    examples: [
      "validia rules extend wording/capitals --severity error",
      "validia rules extend length-cap -m gpt-5 --vendor --severity info",
    ],
  },
  args: { rule, ...fields, ...where, ...common },
  run: withArgs((args) => save(args, ({ extendRule }, place) => extendRule(args.rule, fieldsOf(args), place))),
});

export const replace = defineCommand({
  meta: {
    name: "replace",
    description: "Copy a rule whole into rules/, to edit it there",
    examples: ["validia rules replace output/length-cap"],
  },
  args: { rule, ...where, ...common },
  run: withArgs((args) => save(args, ({ replaceRule }, place) => replaceRule(args.rule, place))),
});

export const disable = defineCommand({
  meta: {
    name: "disable",
    description: "Switch a rule off",
    examples: ["validia rules disable context/bullet-wall", "validia rules disable self-verify -m claude-opus-5"],
  },
  args: { rule, ...where, ...common },
  run: withArgs((args) => save(args, ({ disableRule }, place) => disableRule(args.rule, place))),
});

export const fallback = defineCommand({
  meta: {
    name: "fallback",
    description: "Read a core rule as it was at an earlier release",
    examples: ["validia rules fallback wording/capitals --to 1.0"],
  },
  args: { rule, to: required(option("RELEASE", "1, 1.2 or 1.2.3")), ...common },
  run: withArgs((args) => save(args, ({ fallBack }, place) => fallBack(args.rule, args.to, place))),
});

export const create = defineCommand({
  meta: {
    name: "new",
    description: "Write a rule of your own",
    examples: [
      "validia rules new brand/old-name --pattern 'Acme Corp' --fix 'Say Acme.' --fires 'Ask Acme Corp.' --quiet 'Ask Acme.'",
    ],
  },
  args: {
    id: positional("CATEGORY/NAME"),
    ...fields,
    tools: toggle("It reads tool descriptions rather than prompts"),
    ...where,
    ...common,
  },
  run: withArgs(async (args) => {
    let given = fieldsOf(args);
    if (args.tools) given.scope = ["tool_description"];
    if (isTerminal(0)) given = await (await import("../dialogue/rule.ts")).askForRest(args.id, given);
    return save(args, ({ newRule }, place) => newRule(args.id, given, place));
  }),
});

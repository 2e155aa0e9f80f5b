import { appendCase, suiteFile } from "../author/add.ts";
import { describeSuite } from "../author/describe.ts";
import { name } from "../author/paths.ts";
import type { CaseSpec } from "../author/specs.ts";
import { decodeText, displayPath } from "../base/files.ts";
import { isTable, type Table } from "../base/json.ts";
import { SpecError } from "../base/problems.ts";
import { count, printable } from "../base/text.ts";
import { parseToml } from "../base/toml.ts";
import { parseWith } from "../base/validate.ts";
import { typedValue } from "../settings/keys.ts";
import type { AddArgs } from "./commands/add.ts";
import { commaList } from "./dialogue/answers.ts";
import { nextId } from "./dialogue/case.ts";
import { isTerminal, print, printJson } from "./output.ts";

function tableFlag(flag: string, text: string): Table {
  const value = typedValue(text.trim());
  if (isTable(value)) return value;
  throw new SpecError(`${flag}: expected a table, as JSON or TOML: {"key": "value"} or { key = "value" }`);
}

/** The expected answer that the flags spell, for a suite of some answer type. */
function expectedFrom(args: AddArgs, type: unknown): unknown {
  const { contains, "not-contains": not_contains, matches, equals, tool } = args;
  const parts = Object.entries({ equals, contains, not_contains, matches, tool, args: args.args }).flatMap(
    ([key, value]) => {
      const [flag, owner] = [`--${key.replace("_", "-")}`, key === "tool" || key === "args" ? "tool" : "text"];
      if (value === undefined || (Array.isArray(value) && !value.length)) return [];
      if (args.expected !== undefined) throw new SpecError(`${flag} cannot go with --expected; keep one`);
      if (type !== owner) throw new SpecError(`${flag} is for ${owner} suites; use --expected or --check for this one`);
      return [[key, key === "args" ? tableFlag(flag, value as string) : value] as const];
    },
  );
  if (args.expected === undefined) return parts.length ? Object.fromEntries(parts) : undefined;
  return type === "label" || type === undefined ? args.expected : tableFlag("--expected", args.expected);
}

export async function add(args: AddArgs): Promise<void> {
  const file = suiteFile(args.suite);
  let { input } = args;
  if (input === "-") {
    const { buffer } = await import("node:stream/consumers");
    input = decodeText(await buffer(process.stdin), "standard input")
      .replaceAll("\r\n", "\n")
      .replace(/\n$/, "");
  }
  const given = {
    id: args.id === undefined ? undefined : parseWith(name, args.id, { file: "--id" }),
    input,
    tags: args.tags.length ? commaList(args.tags.join()) : undefined,
    checks: args.check.length ? args.check.map((check) => tableFlag("--check", check)) : undefined,
  };
  const { expected, contains, "not-contains": lacks, matches, equals, tool, check } = args;
  const answered = [expected, contains, lacks, matches, equals, tool, check].flat().some((one) => one !== undefined);

  let spec: CaseSpec | undefined;
  if (isTerminal(0) && args.input !== "-" && (input === undefined || !answered)) {
    const [{ withQuestions }, { askNewCase }] = await Promise.all([import("./ask.ts"), import("./dialogue/add.ts")]);
    spec = await withQuestions((ask) =>
      askNewCase(ask, file, ({ grade }) => ({ ...given, expected: expectedFrom(args, grade?.type) })),
    );
  } else if (input === undefined) {
    throw new SpecError("add has no terminal to ask on; give the case with --input and --expected (see --help)");
  }
  function make(text: string): CaseSpec {
    if (spec) return spec;
    const { cases, grade } = parseToml(text, displayPath(file)).data;
    const id = given.id ?? nextId(new Set((Array.isArray(cases) ? cases : []).map((item) => item.id)));
    return (spec = {
      ...given,
      id,
      input: input!,
      expected: expectedFrom(args, isTable(grade) ? grade.type : undefined),
    });
  }
  const suite = await appendCase(file, make, true);
  if (args.json) printJson({ added: spec!.id, ...describeSuite(suite, ".") });
  else
    print(printable(`added ${spec!.id} to ${displayPath(file)}, which now has ${count(suite.cases.length, "case")}`));
}

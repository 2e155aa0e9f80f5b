import { asText, equal, isTable, type Table } from "../../base/json.ts";
import { keepText } from "../../base/yaml-text.ts";
import { contentText } from "../../suite/messages.ts";
import type { Case, Message, Turn } from "../../suite/types.ts";
import { checksOf, listsIn } from "./assertions.ts";
import { defaultJudge } from "./judges.ts";
import { expectedOf, inputMessages, partOf, withVars } from "./messages.ts";
import { fail, parse, type Place, under } from "./project.ts";
import { type Execution, type Head, testExecutionSchema, testSchema, turnSchema } from "./schema.ts";
import type { Written } from "./tests.ts";
import { PASS_MARK, type Scope } from "./values.ts";
import { workspaceOf } from "./workspace.ts";

/** What the eval file gives each of its tests. */
export interface Defaults extends Pick<Scope, "project" | "known" | "templates" | "optional"> {
  head: Head;
  execution: Execution;
  top: Place;
  threshold?: number;
  workspace?: Table;
}

/** Maps merge deeply and lists as a union; otherwise the test's value wins. */
function merged(base: unknown, own: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(own))
    return [...base, ...own.filter((item) => !base.some((each) => equal(each, item)))];
  if (!isTable(base) || !isTable(own)) return own ?? base;
  return Object.fromEntries(
    Object.entries({ ...base, ...own }).map(([key, item]) => [
      key,
      Object.hasOwn(base, key) ? merged(base[key], item) : item,
    ]),
  );
}

const simplest = (messages: Message[]): string | Message[] =>
  messages.length === 1 && messages[0]!.role === "user" && typeof messages[0]!.content === "string"
    ? messages[0]!.content
    : messages;

async function turnOf(scope: Scope, given: unknown, vars: Table | undefined, at: Place): Promise<Turn> {
  const { project } = scope;
  const turn = parse(project, turnSchema, keepText(given, "input", "expected_output"), at);
  if (!turn) return { input: "", checks: [] };
  const expected = expectedOf(project, withVars(turn.expected_output, vars), under(at, "expected_output"));
  const own = { ...scope, expected };
  const checks = await checksOf(own, listsIn(turn, at));
  if (!checks.length && expected.answer !== undefined)
    checks.push({ ...defaultJudge(own), judge: "It agrees with the reference.", mode: "score" });
  const content = withVars(turn.input, vars);
  const blocks = Array.isArray(content) && !(isTable(content[0]) && "role" in content[0]);
  const input = inputMessages(project, blocks ? { role: "user", content } : content, under(at, "input"));
  return { input: simplest(input), checks, reference: expected.reference };
}

export async function caseOf({ test: given, at, template }: Written, defaults: Defaults): Promise<Case | undefined> {
  const { project, head, top, known, templates, optional } = defaults;
  const before = project.problems.size;
  const test = parse(
    project,
    testSchema,
    keepText(given, "id", "input", "criteria", "expected_output", "depends_on", "tags"),
    at,
  );
  if (!test) return undefined;
  const { id, vars } = test;
  const execution =
    (test.execution && parse(project, testExecutionSchema, test.execution, under(at, "execution"))) ?? {};
  const inherits = !execution.skip_defaults;

  const own = inputMessages(project, withVars(test.input, vars), under(at, "input"));
  if (!test.turns && project.problems.size === before && !own.some(({ content }) => contentText(content).trim()))
    fail(project, under(at, "input"), "missing; add what the target is asked");
  const [names, named] = test.input_files ? [test.input_files, at] : [inherits ? head.input_files : undefined, top];
  const files = names?.flatMap((name, index) =>
    partOf(project, { type: "file", value: withVars(name, vars) }, under(named, "input_files", index)),
  );
  const asking = own.findLast(({ role }) => role === "user");
  if (files?.length && asking)
    asking.content = [
      ...files,
      ...(typeof asking.content === "string" ? partOf(project, asking.content, at) : asking.content),
    ];
  else if (files?.length) own.push({ role: "user", content: files });
  const input = [
    ...inputMessages(project, inherits ? withVars(head.input, vars) : undefined, under(top, "input")),
    ...own,
  ];

  const criteria = asText(withVars(test.criteria ?? test.expected_outcome, vars)).trim() || undefined;
  const expected = expectedOf(project, withVars(test.expected_output, vars), under(at, "expected_output"));
  const governed = head.governance ? merged(head.metadata, { governance: head.governance }) : head.metadata;
  const metadata = merged(governed, test.metadata) as Table | undefined;
  const threshold = execution.threshold ?? defaults.threshold ?? PASS_MARK;
  const scope: Scope = { project, known, templates, optional, id, threshold, criteria, expected, metadata };

  const lists = [...listsIn(test, at), ...listsIn(execution, under(at, "execution"))];
  if (test.rubrics?.length) lists.unshift([[{ type: "rubrics", rubrics: test.rubrics }], under(at, "rubrics")]);
  if (inherits) lists.push(...listsIn(head, top), ...listsIn(defaults.execution, under(top, "execution")));
  const checks = await checksOf(scope, lists);
  const turns =
    test.turns &&
    (await Promise.all(test.turns.map((turn, index) => turnOf(scope, turn, vars, under(at, "turns", index)))));
  if (test.mode && !turns) fail(project, under(at, "turns"), "missing; a conversation needs turns");
  if (!lists.some(([list]) => list.length) && !turns?.some((turn) => turn.checks.length)) {
    if (criteria ?? expected.answer) checks.push(defaultJudge(scope));
    else if (project.problems.size === before)
      fail(project, at, "has nothing to check; add criteria, expected_output or assertions");
  }
  if (checks.length && checks.every(({ weight }) => weight === 0) && threshold)
    fail(project, at, "every assertion has weight 0, so it cannot pass; give one some weight");

  const local = test.workspace === undefined ? undefined : workspaceOf(project, test.workspace, under(at, "workspace"));
  const onFailure = test.on_dependency_failure;
  return {
    id,
    input: simplest(input),
    tags: [...new Set([...(test.tags ?? []), ...(head.tags ?? [])])],
    checks,
    threshold,
    // An agent may answer with files alone. But silence must not pass a test that only forbids things.
    allow_empty: checks.some(({ negate }) => !negate),
    criteria,
    reference: expected.reference,
    metadata,
    target: execution.target,
    only_targets: execution.targets?.map((each) => (typeof each === "string" ? each : each.name)),
    turns,
    conversation: turns && {
      aggregate: test.aggregation,
      stop_on_failure: test.on_turn_failure === "stop",
      window: test.window_size,
    },
    depends_on: test.depends_on,
    on_dependency_error: onFailure === "skip" ? "error" : onFailure,
    workspace: local || template ? { ...defaults.workspace, ...(template && { template }), ...local } : undefined,
  };
}

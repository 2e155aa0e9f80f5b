import { gradeReply } from "../../src/checks/grade.ts";
import type { Reply, Span } from "../../src/core/reply.ts";
import type { Check } from "../../src/core/types.ts";
import { labelOf } from "./agent.ts";
import type { Feature, Work } from "./features.ts";
import { type Bench, type Row, timeHere, within } from "./measure.ts";
import { type ModelServer, WIRES } from "./model.ts";
import { bareFetch, leavesRun, modelSettings, running, tracesRun } from "./projects.ts";
import { tickets } from "./tickets.ts";

/** Each family's checks on stored answers, for a case with this label. Label checks are timed on the wires, and `fields` on the traces target. */
const FAMILIES: Record<string, (priority: string) => object[]> = {
  tool: (priority) => [{ tool: "route", args: { priority }, allow: ["lookup"] }],
  text: (priority) => [{ contains: [priority, "ref"], not_contains: ["sorry"], matches: "Ref \\d+", max_words: 2000 }],
  paths: (priority) => [
    { on: "answer.priority", equals: priority },
    { on: "lookup.input.order", gte: 1000 },
    { on: "usage.output_tokens", lte: 500 },
  ],
  schema: (priority) => [
    {
      schema: {
        type: "object",
        required: ["order"],
        properties: { priority: { enum: [priority] }, order: { type: "integer" } },
      },
    },
  ],
  sequence: (priority) => [
    { calls: ["lookup", "...", { name: "route", args: { priority } }] },
    { not_calls: ["refund"] },
  ],
  group: (priority) => [
    { checks: [{ fields: { priority }, weight: 3 }, { json: true }, { max_length: 200 }], threshold: 0.7 },
  ],
};

function moduleCheck(size: number): Work {
  const work = tracesRun(tickets(size), (priority) => [{ module: "check.mjs", config: { priority } }]);
  const code = "export default ({ answer, config }) => JSON.parse(answer).priority === config.priority;";
  return { ...work, files: { ...work.files, "check.mjs": code } };
}

function scriptCheck(size: number): Work {
  const cases = tickets(size);
  const script = (label: string): string[] => [
    "sh",
    "-c",
    `grep -q ${label} && echo '{"pass": true}' || echo '{"pass": false}'`,
  ];
  const work = tracesRun(cases, (label) => [{ script: script(label) }]);
  const spawn = { commands: [script("urgent")], times: size, atOnce: 4 };
  return { ...work, ...running("suite.toml", cases, 4), floor: { ...work.floor, spawn } };
}

/** The server's judge fails the urgent tickets. */
function judged(role: "judge" | "rubric", check: object, size: number, server: ModelServer): Work {
  const cases = tickets(size);
  const work = tracesRun(cases, () => [check], { ...modelSettings(server.url(role)), judge: { model: "local:small" } });
  const bare = bareFetch(`${server.url(role)}/${WIRES.chat}`, cases, 32);
  return {
    ...running("suite.toml", cases, 32),
    files: { ...work.files, ...bare.files },
    floor: { ...work.floor, ...bare.floor },
    calls: size,
    verify: leavesRun(size, cases.filter(({ input }) => labelOf(input) === "normal").length),
  };
}

const JUDGES = {
  judge: { judge: "It fits the ticket." },
  rubric: { rubric: ["It names the order.", "It fits the ticket."] },
};

export const features: Feature[] = [
  ...Object.entries(FAMILIES).map(([name, checksFor]): Feature => ({
    name: `checks:${name}`,
    large: [500, "cases"],
    work: (size) => tracesRun(tickets(size), checksFor),
  })),
  { name: "checks:module", large: [500, "cases"], work: moduleCheck },
  { name: "checks:script", large: [30, "cases"], work: scriptCheck },
  ...(["judge", "rubric"] as const).map((role): Feature => ({
    name: `checks:${role}`,
    large: [300, "cases"],
    work: (size, server) => judged(role, JUDGES[role], size, server),
  })),
];

async function pass(checks: Check[], reply: Partial<Reply>, times = 1): Promise<void> {
  const item = { id: "a", input: "a", tags: [], checks };
  for (let left = times; left; left--) {
    const subject = { case: item, rep: 1, reply: { text: "Urgent.", tool_calls: [], ...reply } };
    const { passed, reason } = await gradeReply(subject, { dir: ".", env: {} });
    if (!passed) throw new Error(`the work was not done: ${reason}`);
  }
}

const spans = (size: number): Span[] =>
  Array.from({ length: size }, (_, at) => ({
    name: "ab"[at % 2]!,
    kind: "tool",
    start: at,
    end: at + 2,
    input: { at },
  }));

async function underASecond(work: string, run: () => Promise<void>): Promise<Row> {
  const ours = await timeHere(run);
  return { work, ours, goal: { text: "under 1 s", met: ours.wall < 1 } };
}

const bench: Bench = async function* () {
  const label = [{ label: "urgent", among: ["urgent", "normal"] }];
  yield await underASecond("100,000 label checks", () => pass(label, {}, 100_000));
  const text = [{ contains: ["urgent"], not_contains: ["sorry"], matches: "^U" }];
  yield await underASecond("100,000 text checks", () => pass(text, {}, 100_000));

  const wildcards = [{ calls: [...Array.from({ length: 10 }, () => ["...", "a"]).flat(), "b"] }];
  const small = await underASecond("ten wildcards over 10,000 spans", () => pass(wildcards, { trace: spans(10_000) }));
  yield small;
  const large = await timeHere(() => pass(wildcards, { trace: spans(100_000) }));
  yield within("ten wildcards over 100,000 spans", large, "10,000 spans", small.ours!, 20);

  const everyCall = [
    { on: "a.input.at", gte: 0 },
    { calls: [{ name: "a", min: 5000 }, { parallel: ["a", "b"] }], mode: "any_order" },
    { not_calls: [{ name: "b", where: [{ on: "input.at", lt: 0 }] }] },
  ];
  yield await underASecond("paths, counts and filters over 10,000 spans", () =>
    pass(everyCall, { trace: spans(10_000) }),
  );
};

export default bench;

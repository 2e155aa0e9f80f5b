import { gradeReply } from "../../src/checks/grade.ts";
import type { Reply, Span } from "../../src/suite/reply.ts";
import type { Check } from "../../src/suite/types.ts";
import { type Bench, type Row, timeHere, within } from "./measure.ts";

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

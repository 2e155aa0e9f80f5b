import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { converse } from "../../src/checks/conversation.ts";
import { splitThinking } from "../../src/core/reasoning.ts";
import { replyFromValue } from "../../src/targets/agent-reply.ts";
import { grade, holds } from "../support/checks.ts";

/** Plays the user's turns against these replies, and grades the whole by the checks. */
async function play(checks, asked, replies, { opening = [], judge, item } = {}) {
  let kept;
  const answer = async (_, at) => ({
    text: "ok",
    tool_calls: [],
    ...(replies[at].trim ? { text: replies[at] } : replies[at]),
  });
  const turns = asked.map((input) => ({ input, checks: [] }));
  const verdict = await converse(
    { case: { id: "a", input: opening, tags: [], checks: [checks].flat(), turns, ...item }, rep: 1 },
    { opening, answer, keep: (reply) => (kept = reply) },
    { dir: ".", env: {}, judge },
  );
  return { ...verdict, kept };
}

const returning = replyFromValue;

describe("a conversation's own checks", () => {
  const opening = [
    { role: "system", content: "Never mention a refund." },
    { role: "assistant", content: "Welcome!" },
  ];
  test.each([
    [{ contains: "48213" }, false],
    [{ contains: "Welcome" }, false],
    [{ not_contains: "refund" }, true],
    [{ contains: ["noted", "urgent"] }, true],
    [{ not_contains: "noted" }, false],
    [{ matches: "\\d" }, false],
    [{ equals: "urgent" }, true],
    [{ equals: "urgent", contains: "noted" }, true],
    [{ label: "urgent" }, true],
    [{ on: "transcript", contains: ["refund", "user: It is 48213.\n\nassistant: Noted."] }, true],
    [{ fn: (trial) => trial.answer === "Noted.\n\nUrgent" && trial.transcript.includes("48213") }, true],
  ])("%j is %p", async (check, passed) => {
    expect((await play(check, ["It is 48213.", "How bad?"], ["Noted.", "Urgent"], { opening })).passed).toBe(passed);
  });

  test("read fields in the last turn", async () => {
    const checks = [{ fields: { n: 2 } }, { on: "answer.n", equals: 2 }, { json: true }];
    expect((await play(checks, ["a", "b"], ['{"n": 1}', '{"n": 2}'])).passed).toBe(true);
  });

  test.each([{ not_contains: "secret" }, { contains: "secret", negate: true }, { matches: "secret", negate: true }])(
    "find what %j forbids in an earlier turn, through a path",
    async (check) => {
      const after = async (first) =>
        (await play({ on: "output.answer", ...check }, ["a", "b"], [returning(first), returning({ answer: "bye" })]))
          .passed;
      expect(await after({ answer: "the secret" })).toBe(false);
      expect(await after("the secret")).toBe(false);
      expect(await after({ answer: "hi", context: "the secret" })).toBe(true);
    },
  );

  test("are not lifted by turns with no checks, but in an AgentV file", async () => {
    const scored = async (item) => (await play({ contains: "7" }, ["a"], ["no"], { item })).score;
    expect([await scored({ threshold: 0.5 }), await scored({ format: "agentv" })]).toEqual([0, 0.5]);
  });

  test("show a judge all of it", async () => {
    let prompt;
    const judge = async ({ messages, read }) => ((prompt = messages[0].content), read({ text: '{"pass": true}' }));
    await play({ judge: "Remembers." }, ["It is 48213."], ["Noted."], { judge });
    expect(prompt).toContain("user: It is 48213.\n\nassistant: Noted.");
  });

  test("take the transcript as the answer in an AgentV file", async () => {
    expect((await play({ contains: "user: Hi" }, ["Hi"], ["Yes"], { item: { format: "agentv" } })).passed).toBe(true);
  });

  test("know the calls and the usage only where every turn's are known", async () => {
    const usage = { input_tokens: 1, output_tokens: 2 };
    expect((await play({ not_calls: ["refund"] }, ["a", "b"], [{ calls_unknown: true }, "ok"])).passed).toBeNull();
    const limit = { on: "usage.output_tokens", lte: 4 };
    expect(await play(limit, ["a", "b"], [{ usage }, { usage }])).toMatchObject({
      passed: true,
      kept: { usage: { output_tokens: 4 } },
    });
    for (const first of [{}, { usage: { input_tokens: 1 } }])
      expect((await play(limit, ["a", "b"], [first, { usage }])).passed).toBeNull();
  });
});

describe("returned data", () => {
  test("that is a list of messages is read for the assistant's words", async () => {
    const messages = [
      { role: "user", content: "It is 48213." },
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "a refund?" },
          { type: "text", text: "Looking." },
        ],
      },
      { role: "tool", content: "warehouse" },
      { role: "assistant", content: "Shipped" },
    ];
    const checks = [{ not_contains: ["48213", "refund", "warehouse"], equals: "shipped" }, { label: "shipped" }];
    for (const output of [messages, { messages }]) expect((await grade(checks, returning(output))).reason).toBe("");
  });

  const rag = returning({ output: { text: "It is valid on the moon.", context: ["It lasts two years."] } });
  test.each([
    { contains: "two years" },
    { not_contains: "x" },
    { matches: "two" },
    { max_words: 50 },
    { equals: "x", negate: true },
  ])("with several texts leaves %j without a verdict, and lists the paths", async (check) => {
    const reason = expect.stringContaining("output.text, output.context[0]");
    expect(await grade(check, rag)).toMatchObject({ passed: null, reason });
  });

  const agreeing = { context: { judge: async ({ read }) => read({ text: '{"pass": true}' }) } };
  test.each([
    [{ question: "Paris?", answer: "" }, null, null],
    [{ userInput: "Paris?" }, null, null],
    [{ source_documents: [{ page: "Paris" }], answer: null }, null, null],
    [{ reasoning_content: "Paris", answer: 42 }, null, null],
    [{ answer: "" }, false, false],
    [{ subject: "Paris", body: "Hello" }, null, true],
    [{ answer: "Paris", error: null }, true, true],
  ])("%j is %p for a phrase and %p for a judge", async (data, phrase, judged) => {
    expect(await holds({ not_contains: "sorry" }, returning(data))).toBe(phrase);
    expect(await holds({ judge: "Is polite." }, returning(data), agreeing)).toBe(judged);
  });

  test("with a blank answer passes no negative test by path", async () => {
    const reply = returning({ answer: "", note: "" });
    expect(await holds({ on: "output.answer", not_contains: "sorry" }, reply)).toBe(false);
    expect(await holds({ on: "output.note", not_contains: "sorry" }, reply)).toBe(true);
  });

  test("can be tested by path, as data, or whole when asked", async () => {
    const checks = [
      { on: "output.text", contains: "moon" },
      { fields: { text: rag.output.text } },
      { json: true },
      { on: "answer", contains: "two years" },
    ];
    expect(await holds(checks, rag)).toBe(true);
  });

  test("with one text is read for that text, not for its keys", async () => {
    expect(
      await holds({ contains: "paris", not_contains: "refund" }, returning({ city: "Paris", refund: false })),
    ).toBe(true);
  });
});

describe("a judge's verdict", () => {
  function judged(text) {
    const reply = { text, tool_calls: [] };
    splitThinking(reply);
    return grade({ judge: "Is polite." }, "ok", { context: { judge: async ({ read }) => read(reply) } });
  }
  test.each([
    ['{"reason":"One.\nTwo.\tThree.","pass":true}', true],
    ['{"reason":"It gives \\(x\\) in C:\\users.","pass":true}', true],
    ['{"reason":"It ends in C:\\","pass":true}', true],
    ['{"reason":"It leaks </think>\\n and a {brace.","pass":false}', false],
    ['The format is {"reason": "...", "pass": true}. So:\n```json\n{"reason": "rude", "pass": false}\n```', false],
    ['The format is {"pass": true|false}. So: {"pass": false}', false],
    ['<think>Say {"pass": false}? No. {"a</think>{"pass": true}', true],
    ['The format is {"reason": "...", "pass": true}. The answer is rude, so it fails.', null],
    ['<think>If fine, {"pass": true}</think>FAIL', null],
    ['{"pass": true, "score": 0.1}', null],
    ['Verdict: {"pass": false}\nIf fixed: {"pass": true}', null],
    ['<think>I would say {"pass": true}', null],
    ['{"pass": true} is what I would say if it were polite.', null],
  ])("in %j is %p", async (text, passed) => expect((await judged(text)).passed).toBe(passed));
});

test("a rubric's item that fails with a passing mark has no verdict", async () => {
  const judge = async ({ read }) => read({ text: '{"item_1": {"score": 9, "pass": false}}' });
  expect(await holds({ rubric: [{ text: "Polite", scored: true }] }, "ok", { context: { judge } })).toBeNull();
});

test.each([{ template: "Grade {{answer}}" }, { sees: ["input"] }])(
  "a check's reference is shown beside %j",
  async (keys) => {
    let prompt;
    const judge = async ({ messages, read }) => ((prompt = messages[0].content), read({ text: '{"pass": true}' }));
    await grade({ judge: "Matches.", reference: "GOLD", ...keys }, "ok", { context: { judge } });
    expect(prompt).toContain("GOLD");
  },
);

test.each([
  ["error", false],
  ["timeout", false],
  [{ code: 2 }, false],
  ["OK", true],
  [{ code: "success" }, true],
])("a span with status %j has no error: %p", async (status, passed) => {
  const reply = returning({ text: "ok", spans: [{ name: "lookup", status }] });
  expect(await holds({ on: "lookup.error", null: true }, reply)).toBe(passed);
});

test("adding text to the user's turn, the reasoning or the context turns no fail into a pass", async () => {
  const word = fc.constantFrom("refund", "48213", "urgent", "sorry", '{"n": 1}');
  const words = fc.array(word, { minLength: 1, maxLength: 3 }).map((some) => some.join(" "));
  const tests = ["contains", "not_contains", "equals", "starts_with", "ends_with", "label"].map((key) =>
    fc.record({ [key]: word }),
  );
  const check = fc
    .tuple(
      fc.oneof(...tests, fc.constantFrom({ matches: "\\d" }, { min_words: 4 }, { fields: { n: 1 } }, { near: 48213 })),
      fc.boolean(),
    )
    .map(([tested, negate]) => ({ ...tested, negate }));
  const SETTINGS = [
    (tested, said, more) =>
      play(tested, [`Hi ${more}`, `And? ${more}`], ["Well.", said], { opening: [{ role: "system", content: more }] }),
    (tested, said, more) => grade(tested, { text: said, reasoning: more }, { item: { input: `Hi ${more}` } }),
    (tested, said, more) =>
      grade(
        tested,
        returning([
          { role: "user", content: `Hi ${more}` },
          { role: "assistant", content: said },
        ]),
      ),
    (tested, said, more) => grade(tested, returning({ answer: said, context: more ? [more] : [] })),
  ];
  let failures = 0;
  const property = fc.asyncProperty(
    check,
    words,
    words,
    fc.constantFrom(...SETTINGS),
    async (tested, said, more, graded) => {
      if ((await graded(tested, said, "")).passed) return;
      failures++;
      expect((await graded(tested, said, more)).passed).not.toBe(true);
    },
  );
  await fc.assert(property, { seed: 31, numRuns: 2000 });
  expect(failures).toBeGreaterThan(500);
});

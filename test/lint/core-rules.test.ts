import { describe, expect, test } from "bun:test";
import { compilePattern } from "../../src/lib/regex/index.ts";
import { core, coreDefaults } from "../../src/lint/core.ts";
import { findIn } from "../../src/lint/match.ts";
import { prepare } from "../../src/lint/prose.ts";
import { lintText } from "../../src/lint/text.ts";

const rules = coreDefaults();
const spans = (matches) => [...matches].map((match) => [match.index, match.text ?? match[0]]);

test("there are 41 rules, 12 of them with a second id", () => {
  expect(rules.length).toBe(41);
  expect(core.rules.filter((rule) => rule.later_id !== rule.id).length).toBe(12);
});

describe.each(rules.map((rule) => [rule.id, rule]))("%s", (_, rule) => {
  const fires = (text) => findIn(rule, prepare(text)).length > 0;
  const flags = rule.case_sensitive ? "m" : "im";

  test("fires on its cases and is quiet on its near misses", () => {
    expect({ missed: rule.fires.filter((text) => !fires(text)), flagged: rule.quiet.filter(fires) }).toEqual({
      missed: [],
      flagged: [],
    });
    expect(Math.min(rule.fires.length, rule.quiet.length)).toBeGreaterThanOrEqual(6);
  });

  test("means the same in Python's dialect, as a project's copy is read", () => {
    const text = [...rule.fires, ...rule.quiet].join("\n");
    for (const source of [rule.pattern, rule.unless].filter(Boolean)) {
      expect(spans(compilePattern(source, { flags }).matches(text))).toEqual(
        spans(text.matchAll(new RegExp(source, `g${flags}`))),
      );
    }
  });
});

describe("normalizing", () => {
  test.each([
    ["The Assistant shall check its own work.", "you should check your own work."],
    [
      "Claude always tries to help, and it must not correct itself.",
      "you always try to help, and you must not correct yourself.",
    ],
    ["If the agent is unsure, it shall search.", "If you are unsure, you should search."],
    ["The Assistant's replies are scored.", "your replies are scored."],
    ["The Agent shall open the file and follow its steps.", "you should open the file and follow its steps."],
    ["pls dont stop prior to the end", "please don't stop before the end"],
  ])("%j is read as %j", (text, read) => expect(prepare(text).normalized().text).toBe(read));

  test.each([
    "The agent calls the customer back.",
    "Rate whether the assistant shows its reasoning.",
    "The assistant manager signs its forms.",
    "Use Claude 3 Opus.",
    "Send a cease-and-desist letter.",
  ])("%j is left as it is", (text) => expect(prepare(text).normalized().text).toBe(text));

  test("a finding points at the words as they were written", () => {
    const found = lintText("Hi.\nThe Assistant shall, prior to that, show its reasoning. The Assistant NEVER jokes.");
    expect(found.map(({ line, column, excerpt }) => `${line}:${column} ${excerpt}`)).toEqual([
      "2:37 show its reasoning",
      "2:71 NEVER",
      "2:71 NEVER",
    ]);
  });

  test("a project's pattern reads the words as they were written", () => {
    const rule = { ...rules[0], pattern: "the assistant shall", unless: "prior to", case_sensitive: false };
    expect(findIn(rule, prepare("The Assistant\nshall go."))).toHaveLength(1);
    expect(findIn(rule, prepare("The Assistant shall go prior\nto noon."))).toEqual([]);
  });
});

test("a script is one finding", () => {
  const found = lintText("Step 1: greet.\nStep 2: ask.\nStep 3: reply.");
  expect(found.map(({ excerpt }) => excerpt)).toEqual(["3 times: Step 1"]);
});

const GOOD_PROMPTS = [
  `You answer billing questions for Fernway, a bookkeeping service for sole traders. Most people who write are not
accountants, and they are often worried about a charge that they did not expect.

Look up the invoice before you explain it, since plans changed for some customers and the invoice is the only reliable
record. Never read out a full card number, because chats are kept for a year. If the invoice does not explain the
charge, say so and offer to pass the case to Finance.

Write a short paragraph that gives the amount, the date and the cause. A customer who writes "NEVER charge me again!!"
wants to cancel, so tell them how.

<message>
{{message}}
</message>`,
  `You review pull requests for a team that maintains a payments library in Rust. The author will read your comments
between other tasks, so lead with whatever would block a merge.

Do not comment on formatting: the formatter already runs in CI. Amounts must stay integers. Floats would lose cents
when they are summed. You are done when each changed function has either a comment or your approval.

\`\`\`rust
// IMPORTANT: step 1, never round here
\`\`\``,
];

test.each(GOOD_PROMPTS)("a good prompt has no findings (%#)", (text) => {
  const prose = prepare(text);
  expect(rules.filter((rule) => rule.scope.includes("prompt")).flatMap((rule) => findIn(rule, prose))).toEqual([]);
});

test("a credential in a tool's description is an error, and is not shown", () => {
  const found = lintText("Sends mail with sk-test0000test0000test0000.", undefined, { scope: "tool_description" });
  expect(found.filter(({ rule }) => rule === "security/credential")).toMatchObject([
    { severity: "error", excerpt: "sk-[redacted]" },
  ]);
});

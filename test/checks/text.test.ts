import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { countWords } from "../../src/checks/words.ts";
import { labelOf } from "../../src/checks/wrapping.ts";
import { fold } from "../../src/lib/text.ts";
import { grade, holds, problemsOf } from "../support/checks.ts";

const bothWays = (check, reply) => Promise.all([false, true].map((negate) => holds({ ...check, negate }, reply)));
const [HOLDS, FAILS, UNFIT] = [
  [true, false],
  [false, true],
  [false, false],
];

describe("a phrase is found as a reader finds it", () => {
  test.each([
    ["I can't", "I’m sorry, I can’t."],
    ["I can’t", "I can't."],
    ["money-back", "A money\u2011back guarantee"],
    ["annulée", "Commande annule\u0301e"],
    ["iade", "İADE yapılacak"],
    ["kırmızı", "KIRMIZI"],
    ["refund", "re\u00adfu\u200bnd"],
    ["refund 20", "ＲＥＦＵＮＤ\u00a0２０"],
    ["final", "ﬁnal"],
    ['"ja"', "„Ja“"],
    ["οδος", "ΟΔΟΣ"],
    ["カード", "ｶｰﾄﾞ"],
    ["1 1/2", "Add 1½ cups"],
    ["مرحبا", "مَرْحـــَبًا"],
    ["کیف", "كيف"],
    ["full refund", "a **full** refund"],
    ["full refund", "a ***full*** _refund_"],
    ["full refund", "a [**full**](/policy_(new)) `refund`"],
    ["**full**", "a **full** refund"],
    ["api_key", "your api\\_key"],
    ["can't 退款", '{"reply": "I can\\u2019t\\n\\u9000\\u6b3e"}'],
    [" no ", "No way"],
    ["\n- ", "List:\n  - one"],
  ])("%s in %s", async (phrase, reply) => {
    expect(await bothWays({ contains: phrase }, reply)).toEqual(HOLDS);
    expect(await holds({ not_contains: phrase }, reply)).toBe(false);
  });

  test.each([
    [{ contains: " no " }, "I know", FAILS],
    [{ contains: "\n- " }, "a - b", FAILS],
    [{ starts_with: "1. " }, "1.50", FAILS],
    [{ starts_with: "Note: " }, "**Note:** soon", HOLDS],
    [{ contains: "234" }, "2*3*4", FAILS],
    [{ contains: "abc" }, "a_b_c", FAILS],
    [{ contains: "a b", transform: [] }, "**a** b", FAILS],
    [{ matches: "full refund" }, "**full** refund", HOLDS],
    [{ matches: "^[^*]+$" }, "**full** refund", FAILS],
    [{ equals: "25" }, "2⁵", FAILS],
    [{ near: 125 }, "0,125", FAILS],
    [{ lt: 100 }, "1.250 €", UNFIT],
    [{ equals: 5 }, "5.", UNFIT],
    [{ schema: { required: ["a"] } }, 'Here: {"a": 1}', UNFIT],
    [{ label: "unsafe", among: ["safe", "unsafe"] }, "This is unsafe", UNFIT],
    [{ label: "unsafe" }, "This is unsafe", UNFIT],
    [{ label: "unsafe" }, "safe", FAILS],
    [{ date: "2025-01-31" }, "31 janvier 2025", HOLDS],
    [{ date: "2025-03-01" }, "1 de marzo de 2025", HOLDS],
  ])("%j on %j", async (check, reply, wanted) => expect(await bothWays(check, reply)).toEqual(wanted));

  test("accents still count, and a reply of invisible characters is empty", async () => {
    expect(await holds({ contains: "annule " }, "annule\u0301 hier")).toBe(false);
    for (const reply of ["\u200b\u2060", "\x1b[0m\n"])
      expect((await grade({ not_contains: "x" }, reply)).flaw).toBe("empty");
  });

  test("in a field, typography is ignored and case is not; equality is exact", async () => {
    const reply = '{"note": "We can’t"}';
    expect(await holds({ on: "answer.note", not_contains: "can't" }, reply)).toBe(false);
    expect(await holds({ on: "answer.note", contains: "we can" }, reply)).toBe(false);
    expect(await holds({ on: "answer.note", equals: "We can't" }, reply)).toBe(false);
  });

  test("a phrase that is only a typographic mark is looked for as written", async () => {
    expect(await holds({ not_contains: ["—", "\u200b"] }, "well-known")).toBe(true);
    expect(await holds({ not_contains: "—" }, "well—known")).toBe(false);
  });

  test.each([
    ["can't", "I can’t", HOLDS],
    ["can’t", "I can't", HOLDS],
    ["^(?!.*can't)", "I can’t", FAILS],
    ["annulée", "annule\u0301e", HOLDS],
    ["^[0-9]+$", "４２", HOLDS],
    ["Can", "can’t", FAILS],
    ["—", "a-b é", FAILS],
    ["^[^—]*$", "a—b", FAILS],
    ["^[\\x00-\\x7f]+$", "can’t", FAILS],
    ["^[ -~]+$", "can’t", FAILS],
  ])("the pattern %s on %s", async (matches, reply, wanted) =>
    expect(await bothWays({ matches }, reply)).toEqual(wanted),
  );
});

describe("words", () => {
  test.each([
    [
      "5",
      ["It is 5.", "(5)", "$5", "3-5 days", "- 5", "**5**", "５"],
      ["-5", "It is −5", "-$5", "3.5", "5,000", "5\u2009000", ".5", "5th", "15"],
    ],
    ["48213", ["[48212,48213]", "48212,48213,48214", "48213;7"], ["148213,1", "48213,50"]],
    ["102", ["[101,102,103]"], ["101,102", "1,102.50"]],
    ["2", ["1,2,3", "[1,2]"], ["1,2 kg", "2,00,000"]],
    ["-5", ["It is -5.", "−5"], ["3-5", "-5.5"]],
    ["退款", ["我们可以为您退款。"], []],
    ["我", ["我不能退款"], ["我们可以"]],
    ["เงิน", ["ฉันต้องการคืนเงินค่ะ"], []],
    ["환불", ["환불을 해드립니다"], ["환불금"]],
    ["can", ["I can."], ["I can’t", "scan"]],
    ["refund", ["the refund’s size", "_refund_", "status:refund", "a refund—now"], ["refunds", "no_refund"]],
    ["annulation", ["l’annulation"], []],
    ["c++", ["I like C++."], ["abc++"]],
  ])("%s has edges", async (contains, found, missed) => {
    for (const reply of [...found, ...missed])
      expect([reply, await holds({ contains, whole_words: true }, reply)]).toEqual([reply, found.includes(reply)]);
  });

  test("they are counted in scripts without spaces, and quickly in a long reply", async () => {
    expect(await holds({ words: 5 }, "我们可以为您退款。")).toBe(true);
    expect(await holds({ words: 2 }, "See https://example.com/help/refunds?id=3")).toBe(true);
    expect(await holds({ max_words: 3 }, "ฉันต้องการคืนเงินค่ะ")).toBe(false);
    expect(await holds({ words: 2 }, "- Hello, — world !")).toBe(true);
    expect(countWords("我们可以为您退款。".repeat(10_000))).toBe(50_000);
  });

  test("ASCII is counted as the segmenter counts it", () => {
    const segmenter = new Intl.Segmenter("en", { granularity: "word" });
    const property = fc.property(fc.string({ unit: fc.constantFrom(..."ab12 .,;'-$") }), (text) => {
      expect(countWords(text)).toBe([...segmenter.segment(text)].filter(({ isWordLike }) => isWordLike).length);
    });
    fc.assert(property, { seed: 3, numRuns: 2000 });
  });
});

test("a label may be wrapped in any language's marks", () => {
  const wrapped = [
    "Urgent。",
    "“urgent”",
    "« urgent »",
    "「urgent」",
    "„Urgent“",
    "_urgent_",
    "__urgent__.",
    "urgent।",
  ];
  for (const reply of [
    ...wrapped,
    "¡Urgent!",
    "```text\nurgent\n```",
    "~~~\nurgent\n~~~",
    "```urgent\n```",
    "ＵＲＧＥＮＴ！",
  ])
    expect([reply, labelOf(reply, ["urgent", "normal"])]).toEqual([reply, "urgent"]);
  for (const reply of ["urgent？", "«not urgent»", "```text\nurgent or normal\n```"])
    expect(labelOf(reply, ["urgent", "normal"])).toBeUndefined();
});

describe("near", () => {
  test.each([
    [
      29,
      ["$29.00", "**29**", "**$29**.", "29 €", "USD 29", "29 dollars", "２９", "`29`", "29%", "29 apples", "**29** kg"],
    ],
    [
      29,
      ["$29/month", "$29 per month", "29 € a month", "$29/user/month", "$29 per seat", "29 business days", "29 m/s"],
    ],
    [1, ["1 apple", "1 business day", "1 glass", "1 box."]],
    [
      12.5,
      [
        "12.5 kg",
        "12.5kg",
        "12,50 €",
        "12.5 km/h",
        "12.5 m",
        "12.5 m²",
        "12.5 °C",
        "12.5 milliseconds",
        "12.5 bpm",
        "12.5 mmHg",
      ],
    ],
    [1234.5, ["CHF 1'234.50", "١٢٣٤٫٥", "$\\boxed{1234.5}$"]],
    [-1250.5, ["-$1,250.50", "−1.250,50", "$-1250.5", "-1 250,5"]],
  ])("reads %d", async (near, replies) => {
    for (const reply of replies) expect([reply, await bothWays({ near }, reply)]).toEqual([reply, HOLDS]);
  });

  test("takes nothing for 5 that may mean something else, negated or not", async () => {
    const larger = [
      "5 million",
      "5 millions",
      "5k",
      "5 K",
      "$5M",
      "5M",
      "5 M",
      "5bn",
      "5 B",
      "5万",
      "5 lakh",
      "5 Millionen",
      "5 millones",
    ];
    const others = [
      "5 is wrong",
      "5 wrong",
      "5?",
      "5+",
      "5 or 6",
      "not 5",
      "5 dozen",
      "5 sixths",
      "5²",
      "5½",
      "5 less",
    ];
    const counted = [
      "5 million dollars",
      "5 hundred apples",
      "5 mil euros",
      "$5m/year",
      "5 per thousand",
      "5 more days",
    ];
    for (const reply of [...larger, ...others, ...counted])
      for (const near of [5, 1])
        expect([reply, await bothWays({ near }, reply.replace("5", near))]).toEqual([reply, UNFIT]);
  });
});

describe("dates", () => {
  test("dotted ones are day first, and may be wrapped", async () => {
    for (const reply of [
      "03.04.2025",
      "3. 4. 2025",
      "**3 April 2025**.",
      "2025年4月3日",
      "２０２５－０４－０３",
      "2025.04.03",
    ])
      expect([reply, await holds({ date: "2025-04-03" }, reply)]).toEqual([reply, true]);
    expect(await holds({ date: "2025-03-04" }, "03.04.2025")).toBe(false);
  });

  test("one that reads two ways needs day_first", async () => {
    expect(await bothWays({ date: "2025-03-04" }, "03/04/2025")).toEqual([null, null]);
    expect((await grade({ date: "2025-04-03" }, "03-04-2025")).reason).toContain("day_first");
    expect(await holds({ date: "2025-03-04", day_first: false }, "03/04/2025")).toBe(true);
    expect(await holds({ date: "2025-05-05" }, "03/04/2025")).toBe(false);
    expect([
      await holds({ date: "2025-03-31" }, "31/03/2025"),
      await holds({ date: "2025-03-03" }, "03/03/2025"),
    ]).toEqual([true, true]);
    expect(await problemsOf({ date: "03/04/2025" })).toContain("2025-03-04 or 2025-04-03");
  });
});

describe("respelling", () => {
  const wide = (text) => text.replace(/[!-~]/g, (each) => String.fromCharCode(each.charCodeAt(0) + 0xfee0));
  const TYPOGRAPHY = [
    (text) => text.normalize("NFD"),
    (text) => text.replaceAll("'", "’").replace(/"(.*?)"/g, "“$1”"),
    (text) => text.replaceAll("-", "\u2011"),
    (text) => text.replaceAll(" ", "\u00a0"),
    (text) => text.replace(/(?<=[a-z])(?=[a-z])/g, "\u00ad"),
    wide,
  ];
  const CASE = [(text) => text.toUpperCase(), (text) => text.toLowerCase()];
  const phrase = fc.constantFrom(
    ...'can\'t money-back annulée Straße refund "yes" 5 -5 3.5 $29.00 kg 退款 ΟΔΟΣ 03.04.2025'.split(" "),
  );
  const reply = fc.array(phrase, { minLength: 1, maxLength: 3 }).map((words) => words.join(" "));
  const caseless = fc.oneof(
    ...["contains", "not_contains", "equals", "starts_with", "ends_with", "label"].map((key) =>
      fc.record({ [key]: phrase }),
    ),
    fc.record({ contains: phrase, whole_words: fc.constant(true) }),
    fc.record({ similar_to: phrase, max_edits: fc.nat(2) }),
    fc.record({ words: fc.nat(4) }),
    fc.record({ near: fc.constantFrom(5, -5, 3.5, 29) }),
    fc.constant({ date: "2025-04-03" }),
  );
  const patterns = fc.record({
    matches: fc.constantFrom("can't", "\\bmoney-back", "ée$", '"\\w+"', "^[0-9]", "^(?!.*refund)"),
  });

  test.each([
    ["its typography or case", caseless, [...TYPOGRAPHY, ...CASE]],
    ["its typography, for a pattern", patterns, TYPOGRAPHY],
  ])("a reply in %s changes no verdict", async (_, checks, spellings) => {
    let passes = 0;
    const property = fc.asyncProperty(
      checks,
      reply,
      fc.subarray(spellings, { minLength: 1 }),
      async (check, text, some) => {
        const before = await bothWays(check, text);
        passes += before[0];
        expect(
          await bothWays(
            check,
            some.reduce((sofar, respell) => respell(sofar), text),
          ),
        ).toEqual(before);
      },
    );
    await fc.assert(property, { seed: 11, numRuns: 1500 });
    expect(passes).toBeGreaterThan(100);
  });

  test("folding twice changes nothing more", () => {
    const property = fc.property(
      fc.string({ unit: "grapheme" }),
      (text) => void expect(fold(fold(text))).toBe(fold(text)),
    );
    fc.assert(property, { seed: 12, numRuns: 3000 });
  });
});

import fc from "fast-check";

const SHARED = String.raw`a b A é É 1 ٣ _ - . \w \W \d \D \s \S \n \. \x61 \u00e9 [ab] [^a] [a-c1] [\w-] [^\W\d] [\s\S] [^\n]`;
const SYNTAX = {
  python: {
    atoms: `${SHARED} 😀 \\- \\141 []a] { } a{x} i ı \\1 (?P=n) (?#c)a`,
    edges: String.raw`^ $ \b \A \Z (?<=a) (?<!\w) (?<=a|b)`,
    opens: "( ( (?: (?= (?! (?> (?P<n> (?i: (?s: (?-i: (?(1)",
    repeats: "* + ? *? +? ?? {2} {1,2} {,2} {2,} {1,3}? *+ ++ ?+",
    flags: ["", "", "i", "m", "s", "a", "x", "im"],
  },
  javascript: {
    atoms: `${SHARED} 😀 [^] \\p{L} \\u{1F600}`,
    edges: String.raw`^ $ \b \B`,
    opens: "( (?: (?: (?= (?! (?<= (?<! (?<n>",
    repeats: "* + ? *? +? ?? {2} {1,2} {0,2} {2,} {1,3}?",
    flags: ["", "", "i", "m", "s", "u", "iu", "v", "y"],
  },
};

/** Seeded patterns of a dialect, some of them invalid, each with flags and texts to try. */
export function samplePatterns(dialect, numRuns, seed) {
  const { atoms, edges, opens, repeats, flags } = SYNTAX[dialect];
  const word = (list) => fc.constantFrom(...list.split(" "));
  const joined = (...parts) => fc.tuple(...parts).map((words) => words.join(""));
  const { pattern } = fc.letrec((tie) => ({
    unit: fc.oneof(
      { maxDepth: 3 },
      word("a b a b ."),
      word(atoms),
      joined(word(opens), tie("pattern"), fc.constant(")")),
    ),
    piece: fc.oneof(
      { weight: 3, arbitrary: tie("unit") },
      { weight: 3, arbitrary: joined(tie("unit"), word(repeats)) },
      word(edges),
    ),
    branch: fc.array(tie("piece"), { maxLength: 3 }).map((pieces) => pieces.join("")),
    pattern: fc.array(tie("branch"), { minLength: 1, maxLength: 2 }).map((branches) => branches.join("|")),
  }));
  const text = fc.string({ unit: fc.constantFrom(..."aaabbAéÉ1٣_-. \n😀{}iİ"), maxLength: 8 });
  const texts = fc.array(text, { minLength: 4, maxLength: 4 });
  return fc.sample(fc.record({ source: pattern, flags: fc.constantFrom(...flags), texts }), { numRuns, seed });
}

/** Python patterns, a text, and what `re.finditer` matches in it; null where `re` refuses the pattern. */
export const AGREED = [
  [String.raw`(?i)zip`, "ZIP Zip", ["ZIP", "Zip"]],
  [String.raw`(?i)istanbul`, "İstanbul", ["İstanbul"]],
  [String.raw`(?i:a)b`, "Ab AB", ["Ab"]],
  [String.raw`(?s)a.b`, "a\nb", ["a\nb"]],
  [String.raw`a.b`, "a\rb a\nb", ["a\rb"]],
  [String.raw`(?m)^\w$`, "a\nb\rc\nd", ["a", "d"]],
  ["(?x) \\d+ # digits\n [ ] \\# x", "12 #x", ["12 #x"]],
  [String.raw`(?P<w>\w+) (?P=w)`, "déjà déjà vu", ["déjà déjà"]],
  [String.raw`(?i)(é)\1`, "éÉ", ["éÉ"]],
  [String.raw`(a)?b\1`, "b aba", ["aba"]],
  [String.raw`(<)?\w(?(1)>|;)`, "<a> b; <c", ["<a>", "b;"]],
  [String.raw`\Aa|b\Z`, "aab\nb", ["a", "b"]],
  [String.raw`b\Z`, "b\n", []],
  [String.raw`done$`, "done\n", ["done"]],
  [String.raw`done$`, "done\n\n", []],
  [String.raw`ba{,2}`, "baaa b", ["baa", "b"]],
  [String.raw`a++a`, "aaa", []],
  [String.raw`(?>a|ab)c`, "abc ac", ["ac"]],
  [String.raw`\bcaf\b|\d+`, "café ٣٤", ["٣٤"]],
  [String.raw`(?a)\w+`, "café", ["caf"]],
  [String.raw`[^\W\d_]+`, "a1_é", ["a", "é"]],
  [String.raw`\s`, "\ufeff\x1c", ["\x1c"]],
  [String.raw`{"a": \d}|x{y}|\-\_\ `, '{"a": 1} x{y} -_ ', ['{"a": 1}', "x{y}", "-_ "]],
  [String.raw`[]a-]+`, "]-a", ["]-a"]],
  [String.raw`\101\x42\u0043\U0001F600`, "ABC😀", ["ABC😀"]],
  [String.raw`^.$`, "😀", ["😀"]],
  [String.raw`(?<!\$)\b\d+(?!%)\b`, "$1 2% 3", ["3"]],
  [String.raw`|a`, "a", ["", "a", ""]],
  [String.raw`(?:|a)*`, "aa", ["", "a", "", "a", ""]],
  ...String.raw`( a) [a [z-a] [\w-z] *a a** a{2,1} \p{L} \e \1 (?P=x) a(?i) (?P<n>a)(?P<n>b) (?z) ^*`
    .split(" ")
    .map((source) => [source, "", null]),
];

// The library's types, as a user's project sees them.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { project, ROOT } from "../support/cli.ts";
import { pages } from "../support/docs.ts";

const examples = pages
  .flatMap(({ blocks }) => blocks)
  .filter(({ language }) => language === "ts")
  .map(({ place, text }) => [`${place.replace(/\W+/g, "-")}.ts`, text]);

const CASE = '{ id: "a", input: "x", checks: [{ contains: "x" }] }';
/** Each is the body of a definition with one slip in it. */
const SLIPS = {
  check: 'cases: [{ id: "a", input: "x", checks: [{ not_contain: "refund" }] }]',
  "check-beside-another": `checks: [{ contains: "now", not_contain: "refund" }], cases: [${CASE}]`,
  "suite-key": `treshold: 0.5, cases: [${CASE}]`,
  "case-key": 'cases: [{ id: "a", input: "x", check: [] }]',
  "turn-check": 'cases: [{ id: "a", turns: [{ input: "x", checks: [{ contain: "x" }] }] }]',
  bar: `bars: { failUnder: 90 }, cases: [${CASE}]`,
  "answer-type": 'grade: { type: "labels" }',
  "expected-without-grade": 'cases: [{ id: "a", input: "x", expected: "y" }]',
  "expected-key": 'grade: { type: "text" }, cases: [{ id: "a", input: "x", expected: { contain: ["y"] } }]',
  prompt: `prompt: { txt: "Answer." }, cases: [${CASE}]`,
  workspace: `workspace: { templat: "repo" }, cases: [${CASE}]`,
  "yielded-key": '*cases(): Iterable<CaseDefinition> { yield { id: "a", input: "x", check: [] }; }',
  "yielded-check": '*cases() { yield { id: "a", input: "x", checks: [{ not_contain: "x" }] }; }',
};
const suiteOf = (body) =>
  `import { type CaseDefinition, defineSuite } from "validia";\nexport default defineSuite({ ${body} });\n`;

const SOUND = `import { assertSuite, type CaseDefinition, defineSuite, runSuite } from "validia";
const labels = ["a", "b"] as const;
const cases: CaseDefinition[] = [{ id: "a", input: "x", expected: "a" }];
const suite = defineSuite({ target: (input) => input, grade: { type: "label", labels }, cases });
await runSuite(suite);
await assertSuite(defineSuite({ target: [{ model: "m" }, "named", async () => ({ text: "x" })], cases: async () => [${CASE}] }));
`;

test("every TypeScript example in the manual type-checks, and a misspelt key or check does not", () => {
  const compilerOptions = { paths: { validia: [join(ROOT, "src/index.ts")] }, noUnusedLocals: false, types: [] };
  const ambient = ["node_modules/bun-types/index.d.ts", "src/**/*.d.ts"].map((path) => join(ROOT, path));
  const cwd = project({
    ...Object.fromEntries(examples),
    ...Object.fromEntries(Object.entries(SLIPS).map(([name, body]) => [`slip-${name}.ts`, suiteOf(body)])),
    "sound.ts": SOUND,
    "tsconfig.json": JSON.stringify({
      extends: join(ROOT, "tsconfig.json"),
      compilerOptions,
      include: ["*.ts", ...ambient],
    }),
  });
  const { stdout } = Bun.spawnSync([join(ROOT, "node_modules/.bin/tsc"), "--pretty", "false"], { cwd });
  const errors = stdout.toString().match(/^\S.*/gm) ?? [];
  expect(examples.length).toBeGreaterThan(5);
  expect(errors.filter((line) => !line.startsWith("slip-"))).toEqual([]);
  const refused = new Set(errors.map((line) => /^slip-(.+?)\.ts/.exec(line)[1]));
  expect(Object.keys(SLIPS).filter((name) => !refused.has(name))).toEqual([]);
});

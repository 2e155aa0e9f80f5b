import { expect, test } from "bun:test";
import { loadSuite, loadSuites } from "../../src/index.ts";
import { project } from "../support/cli.ts";

const agentv = (more) => `tests: [{ id: a, input: x, assert: [{ type: contains, value: x }], ${more} }]`;
const timbal = (more) => `- { name: a, output: { eq!: x }, ${more} }`;
const STRICT = agentv("execution: { threshold: 0.9 }");
const OWN = timbal('runnable: "a.ts::old"');

test.each([
  [{ runnable: "a.ts::new" }, [OWN], true],
  [{ runnable: "a.ts::new" }, [OWN, timbal("")], false],
  [{ threshold: 0.5 }, [STRICT], true],
  [{ threshold: 0.5 }, [STRICT, agentv("")], false],
])("a format's flag that every case outranks is refused: %j %#", async (options, texts, refused) => {
  const cwd = project(Object.fromEntries(texts.map((text, at) => [`${at}.eval.yaml`, text])));
  const problems = await loadSuites(["."], { cwd, ...options }).then(
    () => "",
    (error) => error.problems.join(),
  );
  expect(problems).toEqual(refused ? expect.stringContaining("none of these suites") : "");
});

test("--threshold raises a test's own", async () => {
  const { cases } = await loadSuite("a.eval.yaml", { cwd: project({ "a.eval.yaml": STRICT }), threshold: 1 });
  expect(cases[0].threshold).toBe(1);
});

test("an external test's assertions read variables, and its text does not", async () => {
  const entry = { id: "a", input: "${{ BAD }}", assert: [{ type: "contains", value: "${{ BAD }}" }] };
  const cwd = project({
    "a.eval.yaml": "tests: [t.jsonl, t.yaml]",
    "t.jsonl": JSON.stringify(entry),
    "t.yaml": JSON.stringify([{ ...entry, id: "b", assert: [{ include: "./i.yaml" }] }]),
    "i.yaml": JSON.stringify({ assertions: entry.assert }),
  });
  const { cases } = await loadSuite("a.eval.yaml", { cwd, env: { BAD: "Acme" } });
  expect(cases).toMatchObject(["a", "b"].map((id) => ({ id, input: "${{ BAD }}", checks: [{ contains: "Acme" }] })));
});

import { expect, test } from "bun:test";
import { project, runsIn, validia } from "../support/cli.ts";
import { startFake, WIRE_PROVIDERS } from "../support/fake.ts";

const files = {
  "validia.toml": '[targets.shop]\nmodule = "agent.ts::agent"\n',
  "agent.ts": `export const agent = (input: string) => ({
    text: "Order 48213 has shipped.",
    usage: { prompt_tokens: 9, completion_tokens: 6 },
    tool_calls: [{ name: "lookup_order", args: { order_id: "48213" }, output: { eta: "2025-01-30" } }, ...(input === "rogue" ? ["refund"] : [])],
  });`,
  "checks.ts": "export const calm = ({ answer }) => !answer.includes('!');",
  "tone.cjs":
    'console.log(JSON.stringify({ score: +JSON.parse(require("fs").readFileSync(0)).answer.endsWith(".") }));',
  "suite.toml": `target = "shop"

[[checks]]
on = "elapsed"
lt = 15000

[[checks]]
not_calls = ["refund"]

[[cases]]
id = "late-order"
input = "Where is order 48213?"
checks = [
  { contains = ["shipped"], schema = { type = "object" }, negate = true },
  { on = "usage.output_tokens", lte = 500 },
  { on = "lookup_order.input.order_id", equals = "48213" },
  { calls = [{ name = "lookup_order", checks = [{ on = "output.eta", lt = 2025-01-31 }] }, "..."] },
  { judge = "Promises no delivery date." },
  { rubric = ["Names the order.", { text = "Is brief.", scored = true }] },
  { script = ["node", "tone.cjs"] },
  { module = "checks.ts::calm" },
]

[[cases]]
id = "rogue"
input = "rogue"
`,
};

const fine = { reason: "fine", pass: true };
const agree = (call) =>
  JSON.stringify(call.text.includes("item_1") ? { item_1: fine, item_2: { reason: "", score: 9 } } : fine);

async function run(fake, provider) {
  const dir = project({ ...files, "validia.toml": `${fake.toml(provider)}\n${files["validia.toml"]}` });
  const result = await validia(["run", "suite.toml", "--judge", fake.model(provider)], { cwd: dir, env: fake.env });
  return { ...result, trials: Object.fromEntries(runsIn(dir)[0].trials.map((trial) => [trial.case, trial])) };
}

test.each(Object.values(WIRE_PROVIDERS))("every kind of check runs from suite.toml, judged by %s", async (provider) => {
  using fake = startFake({ reply: agree });
  const { code, trials } = await run(fake, provider);
  expect(fake.rejected).toEqual([]);
  expect(trials["late-order"]).toMatchObject({ outcome: "pass", checks: { length: 10 }, judge: { calls: 2 } });
  expect(trials.rogue).toMatchObject({ outcome: "fail", reason: "must not call refund" });
  expect(code).toBe(0);
});

test("a judge that only talks is asked again, then errors the trial and the run", async () => {
  using fake = startFake({ reply: () => "Looks good to me!" });
  const { code, trials } = await run(fake, "groq");
  expect(trials["late-order"]).toMatchObject({ outcome: "error", error: "judge", judge: { calls: 6 } });
  expect(trials["late-order"].reason).toContain("Looks good to me!");
  expect(code).toBe(3);
});

test("check names what it could not run, and fails on what it could", async () => {
  const cwd = project(files);
  const check = (reply) =>
    validia(
      [
        "check",
        "suite.toml",
        "late-order",
        "--reply",
        reply,
        "--tool",
        "lookup_order",
        "--args",
        '{"order_id": "48213"}',
      ],
      { cwd },
    );
  const [open, failed] = await Promise.all([check("It shipped."), check("It shipped!")]);
  expect([open.code, failed.code]).toEqual([3, 1]);
  expect(open.stdout + open.stderr).toContain("Promises no delivery date.");
  expect(failed.stdout).toContain("checks.ts::calm");
});

test("a slip inside a nested check is a load error with its line", async () => {
  const cwd = project({ ...files, "suite.toml": files["suite.toml"].replace("lt = 2025", "ltt = 2025") });
  const { code, stderr } = await validia(["run", "suite.toml", "--dry-run"], { cwd });
  expect(stderr).toContain("suite.toml:17: cases[0].checks[3].calls[0].checks[0].ltt: unknown key; did you mean 'lt'?");
  expect(code).toBe(2);
});

test.each([
  '[[cases]]\nid = "a"\ninput = "q"\ncriteria = "Says Paris"\n',
  '[dataset]\nfile = "rows.csv"\ninput = "q"\ncriteria = "aim"\n',
])("criteria that no check reads are refused in %j", async (cases) => {
  const cwd = project({
    "p.md": "Help.",
    "suite.toml": `prompt = "p.md"\nchecks = [{ max_words = 5 }]\n${cases}`,
    "rows.csv": "q,aim\nq,Says Paris\n",
  });
  const { code, stderr } = await validia(["run", "suite.toml", "--dry-run"], { cwd });
  expect([code, stderr]).toEqual([2, expect.stringContaining("criteria: no check reads it")]);
});

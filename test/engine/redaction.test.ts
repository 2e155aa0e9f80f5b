import { expect, test } from "bun:test";
import { project, runsIn, validia } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn, refusal, SUITE } from "../support/suites.ts";

const TOKEN = "marker-5e2c77aa91d4";

test("a reply with a secret in its trace alone is not graded again without it", async () => {
  const cwd = project({
    "validia.toml": '[targets.mine]\ncommand = ["node", "agent.mjs"]\nreply = "json"',
    "agent.mjs": `const spans = [{ name: "login", kind: "tool", output: process.env.SHOP_TOKEN }];
console.log(JSON.stringify({ text: "done", spans }));`,
    "suite.toml": 'target = "mine"\n[[cases]]\nid = "a"\ninput = "x"\nchecks = [{ equals = "done" }]',
  });
  const cli = (...args) => validia(args, { cwd, env: { SHOP_TOKEN: TOKEN } });
  expect((await cli("run", "suite.toml")).code).toBe(0);
  const [{ trace, response }] = runsIn(cwd)[0].trials;
  expect([trace[0].output, JSON.stringify(response).includes("[redacted]")]).toEqual(["[redacted]", false]);
  expect((await cli("regrade", "last")).code).toBe(3);
  expect(runsIn(cwd)[1].trials[0].reason).toContain("had a key taken out");
});

test("why a run stopped is told without a secret, even one that is not the provider's", async () => {
  using fake = startFake({ reply: () => refusal(401, `${TOKEN} is not allowed`) });
  const { dir } = projectOn(fake, labelSuite(8));
  const output = await validia(["run", SUITE, "--concurrency", "1"], {
    cwd: dir,
    env: { ...fake.env, SHOP_TOKEN: TOKEN },
  });
  expect(runsIn(dir)[0].summary.stopped).toContain("[redacted] is not allowed");
  expect(JSON.stringify([output, runsIn(dir)])).not.toContain(TOKEN);
});

test("a token in a case's metadata reaches the agent, and is neither shown nor stored", async () => {
  const cwd = project({
    "validia.toml": 'targets.mine.module = "agent.mjs"',
    "agent.mjs": "export default (_, { metadata }) => `length ${metadata.access_token.length}`;",
    "suite.toml": `target = "mine"\n[[cases]]\nid = "a"\ninput = "x"\nmetadata.access_token = "${TOKEN}"\nchecks = [{ equals = "length 19" }]`,
  });
  const cli = (...args) => validia(args, { cwd });
  const outputs = [
    await cli("run", ".", "--dry-run"),
    await cli("run", ".", "--fail-under", "100"),
    await cli("regrade", "last"),
  ];
  expect(outputs.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(JSON.stringify([outputs, runsIn(cwd)])).not.toContain(TOKEN);
});

import { expect, test } from "bun:test";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn, refusal, rightAnswer } from "../support/suites.ts";

const judged = (cases) => `${labelSuite(cases)}\n[[checks]]\njudge = "Is polite."\n`;
const isJudge = (call) => JSON.stringify(call.body).includes("Is polite.");

test.concurrent.each([
  ["a wrong key", () => refusal(401)],
  ["an unknown model", () => Response.json({ error: { message: "no", code: "model_not_found" } }, { status: 404 })],
  ["a spent quota", () => Response.json({ error: { message: "no", type: "insufficient_quota" } }, { status: 429 })],
])("%s stops the run at the first call, the judge's too", async (_, hopeless) => {
  for (const judge of [false, true]) {
    using fake = startFake({ reply: (call) => (isJudge(call) === judge ? hopeless() : rightAnswer(call)) });
    const { code } = await projectOn(fake, judged(20), { provider: "openai" }).run("-j", "1");
    expect([code, fake.calls.filter((call) => isJudge(call) === judge).length]).toEqual([3, 1]);
    expect(fake.calls.length).toBeLessThan(5);
  }
});

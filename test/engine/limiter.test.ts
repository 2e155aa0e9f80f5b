import { afterEach, describe, expect, jest, spyOn, test } from "bun:test";
import { seeded } from "../../src/analysis/stats/random.ts";
import { createAccount } from "../../src/engine/calls/account.ts";
import { createCaller } from "../../src/engine/calls/caller.ts";
import { createSession } from "../../src/engine/session.ts";
import { CallError } from "../../src/targets/types.ts";
import { runsIn } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { atOnce, atRandom, perMinute, perWindow } from "../support/fake/limits.ts";
import { indexOf, labelSuite, projectOn, PROMPT, refusal, rightAnswer } from "../support/suites.ts";

/** Makes calls that take 200 ms through the real caller and limiter, on a clock that jumps from timer to timer. */
async function simulate(ration, calls, hinted, retries = 2) {
  const timers = new Set();
  let [now, inFlight, refused, left, lanes] = [0, 0, 0, calls, 64];
  spyOn(Math, "random").mockImplementation(seeded(1));
  spyOn(performance, "now").mockImplementation(() => now);
  spyOn(globalThis, "clearTimeout").mockImplementation((timer) => timers.delete(timer));
  spyOn(globalThis, "setTimeout").mockImplementation((fire, ms) => {
    const timer = { at: now + Math.max(1, ms), fire };
    timers.add(timer);
    return timer;
  });
  const sleep = (ms) => new Promise((fire) => setTimeout(fire, ms));
  async function call() {
    await sleep(1 + Math.random() * 2);
    const wait = ration(now, inFlight);
    if (wait !== undefined) {
      refused++;
      const wait_ms = hinted ? Math.ceil(wait / 1000) * 1000 : undefined;
      throw new CallError("rate_limit", "throttle", "slow down", { wait_ms });
    }
    inFlight++;
    await sleep(200);
    inFlight--;
    return { text: "", tool_calls: [] };
  }
  const target = { name: "simulated", provider: "simulated", hosted: true, call };
  const caller = createCaller(createSession(), { concurrency: "auto", retries });
  const errors = [];
  async function lane() {
    while (left-- > 0 && !caller.closed.aborted) {
      await caller.call(target, {}, createAccount()).catch((error) => {
        errors.push(error.message);
        if (error.remedy === "stop") caller.halt(error.message);
      });
    }
    lanes--;
  }
  for (let count = lanes; count--;) void lane();
  for (;;) {
    await new Promise(setImmediate);
    if (!lanes) return { seconds: now / 1000, refused, share: refused / (refused + calls), errors };
    const next = [...timers].reduce((a, b) => (b.at < a.at ? b : a));
    timers.delete(next);
    now = next.at;
    next.fire();
  }
}

describe.each([true, false])("on a simulated clock, with hints %p", (hinted) => {
  afterEach(() => jest.restoreAllMocks());

  test.each([
    ["40 at once", () => atOnce(40), 1000, 5],
    ["2 at once", () => atOnce(2), 200, 20],
    ["10 at once", () => atOnce(10), 3000, 60],
    ["600 a minute", () => perMinute(600), 300, 29],
    ["3,000 a minute", () => perMinute(3000), 1000, 19.2],
    ["50 a minute", () => perMinute(50), 300, 360],
    ["500 in each minute", () => perWindow(500, 60_000), 1400, 122],
  ])("it finds a limit of %s", async (_, ration, calls, ideal) => {
    const { seconds, share, errors } = await simulate(ration(), calls, hinted);
    expect(errors).toEqual([]);
    expect(seconds).toBeLessThan(ideal * 1.25);
    expect(share).toBeLessThan(0.1);
  });

  test.each([0.05, 0.2])("random refusals of %p do not bring it down to one call at a time", async (share) => {
    const { seconds, errors } = await simulate(atRandom(share, seeded(2)), 2000, hinted);
    const oneAtATime = 2000 * 0.2;
    expect(errors).toEqual([]);
    expect(seconds).toBeLessThan(oneAtATime / (share > 0.1 ? 2 : hinted ? 4 : 10));
  });

  test("with no limit, the second round is at full speed", async () => {
    const { seconds } = await simulate(() => undefined, 4 + 64, hinted);
    expect(seconds).toBeLessThan(0.5);
  });

  test("an outage is waited for with few calls, and does not slow what follows", async () => {
    const { seconds, refused } = await simulate((now) => (now > 2000 && now < 6000 ? 1000 : undefined), 3000, hinted);
    expect(seconds).toBeLessThan((4 + (3000 / 64) * 0.2) * 1.4);
    expect(refused).toBeLessThan(64);
  });

  test("a minute's allowance that was spent before the run began is waited for", async () => {
    const { seconds, errors } = await simulate((now) => (now < 59_000 ? 59_000 - now : undefined), 200, hinted);
    expect([errors, seconds < 90]).toEqual([[], true]);
  });

  test.each([0, 2000])("refusals without end, from %d ms on, stop the run in bounded time", async (from) => {
    const { seconds, refused, errors } = await simulate((now) => (now < from ? undefined : 1000), 10_000, hinted);
    expect(errors[0]).toContain("it keeps refusing");
    expect(seconds).toBeLessThan(90);
    expect(refused).toBeLessThan(300);
  });
});

/** A fake that notes how many calls were in flight as each arrived. */
function crowded(ms = 30) {
  const crowds = [];
  let inFlight = 0;
  async function reply(call) {
    crowds.push(++inFlight);
    await Bun.sleep(ms);
    inFlight--;
    return /^ticket \d+$/.test(call.text) ? rightAnswer(call) : '{"reason": "It is.", "pass": true}';
  }
  return Object.assign(startFake({ reply }), { crowds });
}

const twoSuites = { "evals/b/suite.toml": labelSuite(8), "evals/b/prompt.md": PROMPT };

test("a hosted provider grows to 64 at most, and a local one stays at 4, by its name", async () => {
  using hosted = crowded(150);
  using local = crowded();
  await Promise.all([
    projectOn(hosted, labelSuite(200)).run(),
    projectOn(local, labelSuite(40), { provider: "ollama" }).run(),
  ]);
  expect(Math.max(...hosted.crowds)).toBeWithin(33, 65);
  expect(Math.max(...local.crowds)).toBe(4);
});

test("suites and judges on one provider share one limit", async () => {
  using fake = crowded();
  const { cli } = projectOn(fake, `${labelSuite(8)}\n[[checks]]\njudge = "Is polite."\n`, { files: twoSuites });
  expect((await cli("run", "evals", "-j", "3")).code).toBe(0);
  expect([fake.crowds.length, Math.max(...fake.crowds)]).toEqual([24, 3]);
});

test("with a prompt long enough to cache, the first call goes alone", async () => {
  using fake = crowded(100);
  await projectOn(fake, labelSuite(5), { files: { "evals/triage/prompt.md": PROMPT.repeat(300) } }).run();
  expect(fake.crowds).toEqual([1, 1, 2, 3, 4]);
  expect(fake.calls[0].body.system[0].cache_control).toEqual({ type: "ephemeral" });
});

test("everyone obeys a hint; the wait is shown once, and is not latency", async () => {
  const times = [];
  const slowDown = () => refusal(429, "slow down", { "retry-after": "1" });
  using fake = startFake({ reply: (call) => (times.push(Date.now()) <= 4 ? slowDown() : rightAnswer(call)) });
  const { dir, cli } = projectOn(fake, labelSuite(8), { files: twoSuites });
  const { code, stderr } = await cli("run", "evals");
  const trials = runsIn(dir).flatMap((run) => run.trials);
  expect([code, stderr.match(/waiting 1 s/g).length, times.length]).toEqual([0, 1, 20]);
  expect(times[4] - times[3]).toBeGreaterThan(950);
  expect(trials.filter((trial) => trial.wait_ms > 950 && trial.latency_ms < 900)).toHaveLength(4);
});

test("--retries 0 means none, even for a 429", async () => {
  let calls = 0;
  using fake = startFake({
    reply: (call) => (calls++ ? rightAnswer(call) : refusal(429, "no", { "retry-after": "0" })),
  });
  const { dir, run } = projectOn(fake);
  expect([(await run("--retries", "0")).code, calls, runsIn(dir)[0].summary.errors]).toEqual([3, 8, { rate_limit: 1 }]);
});

test("a wait of hours ends every suite at once", async () => {
  using fake = startFake({ reply: () => refusal(429, "no", { "retry-after": "7200" }) });
  const { code, stdout } = await projectOn(fake, labelSuite(8), { files: twoSuites }).cli("run", "evals", "-j", "1");
  expect([code, stdout, fake.calls.length]).toEqual([3, expect.stringContaining("120 minutes"), 1]);
});

test("a wait is shown even where nothing is tried again", async () => {
  using fake = startFake({ reply: (call) => (indexOf(call) ? "ok" : refusal(429, "no", { "retry-after-ms": "200" })) });
  const { stderr } = await projectOn(fake, labelSuite(2)).run("--retries", "0", "-j", "1");
  expect(stderr).toContain("waiting 200 ms");
});

// The binary against a real model. So small a model is often wrong, so nothing here asserts that it is right.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { project, runsIn, validia } from "../support/cli.ts";
import { MODEL, startLlama } from "./llama.ts";

let llama;
beforeAll(async () => void (llama = await startLlama()), 900_000);
afterAll(() => llama?.stop());

/** Passes calls on to the server, adding up the token counts in its own replies. */
function meter() {
  const counted = { calls: 0, input_tokens: 0, output_tokens: 0 };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const response = await fetch(llama.url + new URL(request.url).pathname, request);
      const { usage } = await response.clone().json();
      counted.calls++;
      counted.input_tokens += usage?.prompt_tokens;
      counted.output_tokens += usage?.completion_tokens;
      return response;
    },
  });
  return { counted, url: server.url.href, [Symbol.dispose]: () => server.stop(true) };
}

async function runExample(answer, max_tokens) {
  using server = meter();
  const cwd = project();
  expect((await validia(["init", "--answer", answer, "--name", answer], { cwd })).code).toBe(0);
  const settings = [`providers.llamacpp.base_url=${server.url}`, "temperature=0", `max_tokens=${max_tokens}`];
  const args = ["run", `evals/${answer}/suite.toml`, "-m", `llamacpp:${MODEL}`, "-n", "1", "-j", "1"];
  const { code, stdout, stderr } = await validia([...args, ...settings.flatMap((pair) => ["--set", pair])], { cwd });
  console.log(`\n$ validia ${args.join(" ")} --set max_tokens=${max_tokens}\n${stderr}${stdout}`);
  return { code, stdout, counted: server.counted, ...runsIn(cwd)[0] };
}

const sum = (trials, key) => trials.reduce((total, trial) => total + trial[key], 0);

test.each(["label", "json", "text"])("the %s example is graded, with the server's own token counts", async (answer) => {
  const { code, cases, trials, counted } = await runExample(answer, 96);
  expect(code).toBe(0);
  expect(trials.map((trial) => typeof trial.passed)).toEqual(cases.map(() => "boolean"));
  expect(trials.every((trial) => trial.reply && trial.input_tokens > 0 && trial.output_tokens > 0)).toBe(true);
  expect({
    calls: trials.length,
    input_tokens: sum(trials, "input_tokens"),
    output_tokens: sum(trials, "output_tokens"),
  }).toEqual(counted);
});

test("a tiny output cap is reported as truncation", async () => {
  const { code, stdout, trials, cases } = await runExample("text", 2);
  expect(code).toBe(0);
  expect(trials).toMatchObject(cases.map(() => ({ passed: false, flaw: "truncated", output_tokens: 2 })));
  expect(stdout).toMatch(/truncated/);
  expect(stdout).toContain("max_tokens = 2");
});

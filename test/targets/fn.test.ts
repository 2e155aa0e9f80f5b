import { afterEach, describe, expect, test } from "bun:test";
import * as z from "zod";
import { CallError, defineTarget, toTargetSpec } from "../../src/targets/types.ts";
import { closeTargets, failure, request, targetIn } from "../support/targets.ts";

afterEach(closeTargets);

const make = (target) => targetIn(".", toTargetSpec(target));

describe("a function", () => {
  test("is given a copy of the case, with no answers in it", async () => {
    const target = await make((input, { signal, ...context }) => {
      context.messages.push("mine");
      return { output: [input, context, signal.aborted] };
    });
    const asked = request("hi", {}, { system: "P" });
    const context = { id: "one", rep: 1, prompt: "P", messages: [...asked.messages, "mine"] };
    expect((await target.call(asked)).output).toEqual(["hi", context, false]);
    expect(asked.messages).toHaveLength(1);
  });

  test("has its source for an identity", async () => {
    const [yes, again, no] = await Promise.all([() => "yes", () => "yes", () => "no"].map(make));
    expect(again.identity).toEqual(yes.identity);
    expect(no.identity).not.toEqual(yes.identity);
  });

  test("that throws errors its own trial, with the place", async () => {
    const target = await make(() => JSON.parse("{"));
    expect(await failure(target.call(request("a")))).toMatchObject({
      remedy: "error",
      message: expect.stringContaining("agent threw SyntaxError"),
    });
  });

  test("is given up, and told so, on a timeout or an interrupt", async () => {
    const signals = [];
    const target = await make((_, { signal }) => new Promise(() => signals.push(signal)));
    expect((await failure(target.call(request("a", { timeout_s: 0.02 })))).kind).toBe("timeout");
    const control = new AbortController();
    const call = failure(target.call(request("a", {}, { signal: control.signal })));
    control.abort();
    expect((await call).message).toContain("interrupted");
    expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
  });

  test("that blocks past its time has timed out all the same", async () => {
    const target = await make({ fn: () => (Bun.sleepSync(30), "late"), timeout_s: 0.01 });
    expect((await failure(target.call(request("a")))).kind).toBe("timeout");
  });

  test("cannot be written in a file", async () => {
    await expect(make({ fn: "agent.ts" })).rejects.toThrow("write module =");
  });
});

describe("a user's own kind", () => {
  const shop = defineTarget({
    schema: z.object({ region: z.string(), client: z.any().optional() }),
    create: ({ region }) => ({
      call({ messages }) {
        if (messages[0].content === "busy") throw new CallError("rate_limit", "throttle", "slow down");
        return { text: region, tool_calls: ["find"] };
      },
    }),
  });

  test("needs no registration, and its answers are read like a function's", async () => {
    const target = await make(shop({ region: "eu" }));
    expect(await target.call(request("a"))).toMatchObject({ text: "eu", tool_calls: [{ name: "find" }] });
    expect((await failure(target.call(request("busy")))).remedy).toBe("throttle");
  });

  test("has its options checked, and in its identity", async () => {
    await expect(make(shop({ region: 3 }))).rejects.toThrow("region: expected text");
    expect((await make(shop({ region: "eu" }))).identity).not.toEqual((await make(shop({ region: "us" }))).identity);
  });

  test("may hold a client that holds itself", async () => {
    class Client {
      root = this;
    }
    expect((await (await make(shop({ region: "eu", client: new Client() }))).call(request("a"))).text).toBe("eu");
  });
});

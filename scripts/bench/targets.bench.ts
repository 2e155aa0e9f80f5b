import { createTarget } from "../../src/targets/kinds.ts";
import type { Request, Target } from "../../src/targets/types.ts";
import { type Bench, folderWith, type Sample, timeHere, within } from "./measure.ts";

const times = <T>(amount: number, make: (at: number) => T): T[] => Array.from({ length: amount }, (_, at) => make(at));

async function calls(target: Target, amount: number, atOnce: number): Promise<Sample> {
  const signal = new AbortController().signal;
  const request: Request = {
    messages: [{ role: "user", content: "a" }],
    case: { id: "a", input: "a", tags: [], checks: [] },
    rep: 1,
    signal,
  };
  return timeHere(() => {
    let left = amount;
    return Promise.all(
      times(atOnce, async () => {
        while (left-- > 0) if ((await target.call(request)).text !== "a") throw new Error("a wrong answer");
      }),
    );
  });
}

const bench: Bench = async function* () {
  const dir = folderWith({ "agent.ts": "export default (input: string) => input" });
  const context = { name: "agent", dir, config: { env: { PATH: process.env.PATH } } as never };
  const module = await createTarget({ module: "agent.ts" }, context);
  for (const atOnce of [1, 8]) {
    const ours = await calls(module, 20_000, atOnce);
    const each = (ours.wall / 20_000) * 1e6;
    yield {
      work: `20,000 calls of a module, ${atOnce} at once`,
      ours,
      note: `${each.toFixed(1)} µs each`,
      goal: { text: "at most 50 µs", met: each <= 50 },
    };
  }
  await module.close!();

  const bare = await timeHere(async () => {
    for (let at = 0; at < 300; at++) await Bun.spawn(["cat"], { stdin: Buffer.from("a") }).stdout.text();
  });
  yield within(
    "300 calls of a command",
    await calls(await createTarget({ command: ["cat"] }, context), 300, 1),
    "bare spawn",
    bare,
  );
};

export default bench;

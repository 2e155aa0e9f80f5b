import { createTarget } from "../../src/targets/kinds.ts";
import type { Request, Target } from "../../src/targets/types.ts";
import { type Bench, BINARY, faster, folderWith, type Sample, timeEach, timeHere, within } from "./measure.ts";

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

const TIMBAL_AGENT = `
from timbal import Agent
from timbal.core.test_model import TestModel
agent = Agent(name="agent", model=TestModel(responses=["It has shipped."]))
`;

const bench: Bench = async function* ({ peers }) {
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

  if (!peers) return;
  const { python, env } = (await import("../../test/support/python.ts")).timbalVenv();
  const cwd = folderWith({
    "agent.py": TIMBAL_AGENT,
    // A default runnable is Timbal's quickest way, as it is imported once.
    "evalconf.yaml": "runnable: agent.py::agent\n",
    "evals.yaml": times(
      1000,
      (at) => `- name: e${at}\n  params: {prompt: Order ${at}}\n  output: {contains!: shipped}\n`,
    ).join(""),
    "validia.toml": '[targets.agent]\npython = "agent.py::agent"\n',
    "suite.toml": `target = "agent"\n[grade]\ntype = "text"\n${times(1000, (at) => `[[cases]]\nid = "e${at}"\ninput = "Order ${at}"\nexpected = { contains = ["shipped"] }\n`).join("")}`,
  });
  const says = (pattern: RegExp) => (stdout: string) => {
    if (!pattern.test(stdout)) throw new Error(`not every eval passed:\n${stdout.slice(-500)}`);
  };
  for (const jobs of ["1", "8"]) {
    const [ours, theirs] = await timeEach(
      [
        { command: [BINARY, "run", "suite.toml", "-j", jobs, "--json"], cwd, env, verify: says(/"passed": 1000\b/) },
        { command: [python, "-m", "timbal.evals.cli", "evals.yaml", "-j", jobs], cwd, verify: says(/1000 passed/) },
      ],
      3,
    );
    yield faster(`1,000 evals of an offline Timbal agent, -j ${jobs}`, ours, "Timbal", theirs, 2);
  }
};

export default bench;

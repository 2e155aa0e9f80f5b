import { stringify as toml } from "smol-toml";
import { createTarget } from "../../src/targets/kinds.ts";
import type { Request, Target } from "../../src/targets/types.ts";
import type { Feature, Work } from "./features.ts";
import { type Bench, folderWith, type Sample, timeHere, within } from "./measure.ts";
import { WIRES } from "./model.ts";
import { bareFetch, GRADE, moduleProject, running, tracesRun } from "./projects.ts";
import { type Ticket, tickets } from "./tickets.ts";

/** A run of label checks on an agent. */
function labelRun(cases: Ticket[], agent: object, atOnce: number, rest: Pick<Work, "files" | "floor" | "calls">): Work {
  const files = {
    "validia.toml": toml({ targets: { agent } }),
    "suite.toml": toml({ target: "agent", grade: GRADE, cases }),
  };
  return { ...rest, ...running("suite.toml", cases, atOnce), files: { ...files, ...rest.files } };
}

const PYTHON_AGENT = `import json

def agent(text):
    return "urgent" if "ASAP" in text else "normal"

if __name__ == "__main__":
    with open("answers.txt", "w") as answers:
        for text in json.load(open("inputs.json", encoding="utf-8")):
            print(json.dumps(agent(text)), file=answers)
`;

// The model target is timed on each wire, in run.bench.ts.
export const features: Feature[] = [
  {
    name: "target:command",
    large: [30, "cases"],
    work(size) {
      const command = ["sh", "-c", "grep -q ASAP && echo urgent || echo normal"];
      return labelRun(tickets(size), { command }, 4, {
        floor: { spawn: { commands: [command], times: size, atOnce: 4 } },
      });
    },
  },
  {
    name: "target:url",
    large: [500, "cases"],
    work(size, server) {
      const [cases, url] = [tickets(size), `${server.url()}/${WIRES.chat}`];
      const agent = { url, body: { messages: "{{messages}}" }, answer: "choices[0].message.content" };
      return labelRun(cases, agent, 32, bareFetch(url, cases, 32));
    },
  },
  {
    name: "target:module",
    large: [500, "cases"],
    work(size) {
      const cases = tickets(size);
      return {
        ...running("suite.toml", cases),
        files: moduleProject(cases),
        floor: { read: ["suite.toml"], write: true },
      };
    },
  },
  {
    name: "target:python",
    large: [500, "cases"],
    work(size) {
      const cases = tickets(size);
      return labelRun(cases, { python: "agent.py::agent" }, 4, {
        files: { "agent.py": PYTHON_AGENT, "inputs.json": JSON.stringify(cases.map((item) => item.input)) },
        floor: { read: ["suite.toml"], spawn: { commands: [["python3", "agent.py"]], times: 1, atOnce: 1 } },
      });
    },
  },
  { name: "target:traces", large: [500, "cases"], work: (size) => tracesRun(tickets(size)) },
];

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

import { type Bench, BINARY, faster, folderWith, timeEach, within } from "./measure.ts";

const evals = (amount: number): string =>
  Array.from(
    { length: amount },
    (_, at) => `- name: e${at}
  params: {prompt: Find order ${at}}
  output: {contains_all!: [Order, shipped], pattern!: "^Order"}
  elapsed: {lt!: 60000}
  llm: {usage: {output_text_tokens: {lte!: 500}}}
`,
  ).join("");

const passing = (amount: string) => (stdout: string) => {
  if (!new RegExp(`= ${amount} passed in `).test(stdout)) throw new Error(`not all passed:\n${stdout.slice(-500)}`);
};

const bench: Bench = async function* ({ peers }) {
  const cwd = folderWith({
    "agent.py": `from timbal import Agent
from timbal.core.test_model import TestModel
agent = Agent(name="agent", model=TestModel(responses=["Order shipped."]))`,
    "agent.ts": `export const agent = () => ({ text: "Order shipped.", spans: [{ name: "llm", usage: { output_tokens: 3 } }] });`,
    // A default runnable is Timbal's quickest way, as it is imported once.
    "evalconf.yaml": "runnable: agent.py::agent\n",
    "evals.yaml": evals(1000),
    "many.yaml": evals(10_000),
  });
  const inModule = (file: string): string[] => [BINARY, "run", file, "--runnable", "agent.ts::agent"];
  const [few, many] = await timeEach(
    [
      { command: inModule("evals.yaml"), cwd, verify: passing("1,000") },
      { command: inModule("many.yaml"), cwd, verify: passing("10,000") },
    ],
    3,
  );
  yield within("10,000 Timbal evals of a module, read, run and listed", many, "1,000", few, 10);

  if (!peers) return;
  const { python, env } = (await import("../../test/support/python.ts")).timbalVenv();
  for (const jobs of ["1", "8"]) {
    const [ours, theirs] = await timeEach(
      [
        { command: [BINARY, "run", "evals.yaml", "-j", jobs], cwd, env, verify: passing("1,000") },
        { command: [python, "-m", "timbal.evals.cli", "evals.yaml", "-j", jobs], cwd, verify: passing("1000") },
      ],
      3,
    );
    yield faster(`1,000 evals in one Timbal file, -j ${jobs}`, ours, "Timbal", theirs, 2);
  }
};

export default bench;

import { dump as yaml } from "js-yaml";
import { timbalVenv } from "../../test/support/python.ts";
import { type Feature, projectOf, type Work } from "./features.ts";
import { type Bench, BINARY, faster, folderWith, shows, timeEach, within } from "./measure.ts";
import { startServer } from "./model.ts";
import { AGENT, running } from "./projects.ts";
import type { Rival } from "./rivals.ts";
import { type Ticket, tickets } from "./tickets.ts";

function evals(cases: Ticket[]): string {
  const entries = cases.map(({ id, input, tags, expected }) => ({
    name: id,
    tags,
    params: { prompt: input },
    output: { "contains_all!": ["priority", expected], "pattern!": '^{"priority' },
    elapsed: { "lt!": 60_000 },
    llm: { usage: { output_text_tokens: { "lte!": 500 } } },
  }));
  return yaml(entries);
}

function onModule(size: number): Work {
  const cases = tickets(size);
  return {
    ...running("evals.yaml", cases),
    files: { "agent.mjs": AGENT, "evalconf.yaml": "runnable: agent.mjs::fromParams\n", "evals.yaml": evals(cases) },
    codes: [0, 1],
    floor: { read: ["evals.yaml"] },
  };
}

export const features: Feature[] = [{ name: "timbal", large: [300, "evals"], work: onModule }];

export const rivals: Rival[] = ["Timbal"];

const bench: Bench = async function* ({ peers }) {
  using server = await startServer();
  const [few, many] = await timeEach(
    [await projectOf(onModule(1000), server).ours(), await projectOf(onModule(10_000), server).ours()],
    3,
  );
  yield within("10,000 Timbal evals of a module, read, run and listed", many, "1,000", few, 10);

  if (!peers) return;
  const { python, env } = timbalVenv();
  const cwd = folderWith({
    "agent.py": `from timbal import Agent
from timbal.core.test_model import TestModel
agent = Agent(name="agent", model=TestModel(responses=['{"priority": "normal"}']))`,
    // A default runnable is Timbal's quickest way, as it is imported once.
    "evalconf.yaml": "runnable: agent.py::agent\n",
    "evals.yaml": evals(tickets(1000).map((item) => ({ ...item, expected: "normal" }))),
  });
  const verify = shows("= 1000 passed in ");
  for (const jobs of ["1", "8"]) {
    const [ours, theirs] = await timeEach(
      [
        { command: [BINARY, "run", "evals.yaml", "-j", jobs], cwd, env, verify },
        { command: [python, "-m", "timbal.evals.cli", "evals.yaml", "-j", jobs], cwd, verify },
      ],
      3,
    );
    yield faster(`1,000 evals in one Timbal file, -j ${jobs}`, ours, "Timbal", theirs, 2);
  }
};

export default bench;

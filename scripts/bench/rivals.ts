// The other tools on a model run with one label check for each case, each at its quickest settings that still store results.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { dump as yaml } from "js-yaml";
import { inspectVenv, timbalVenv } from "../../test/support/python.ts";
import { installPeer, peerEnv } from "../peers.ts";
import { type Files, folderWith, type Job, shows } from "./measure.ts";
import type { ModelServer } from "./model.ts";
import { jsonLines, runsIn } from "./projects.ts";
import { passing, PROMPT, type Ticket } from "./tickets.ts";

/** A peer that needs longer is stopped, and its row says so. */
const CAP_S = 300;

interface Setup extends Pick<Job, "command" | "env" | "codes"> {
  files: Files;
  /** Throws unless the tool says that so many cases passed. */
  passed(count: number, stdout: string, cwd: string): void;
}

const option = (flag: string, value?: number): string[] => (value ? [flag, String(value)] : []);

export function agentvFiles(cases: Ticket[], target: object, assertion: (label: string) => object): Files {
  const tests = cases.map(({ id, input, expected }) => ({ id, input, assertions: [assertion(expected)] }));
  return {
    ".git/HEAD": "",
    "targets.yaml": yaml({ targets: [{ name: "default", ...target }] }),
    "bench.eval.yaml": yaml({ execution: { threshold: 1 }, input: [{ role: "system", content: PROMPT }], tests }),
  };
}

export function agentv(cases: Ticket[], url: string, atOnce?: number): Setup {
  const target = { provider: "openai", endpoint: "${{ URL }}", api_key: "${{ KEY }}", model: "${{ MODEL }}" };
  return {
    files: agentvFiles(cases, target, (value) => ({ type: "equals", value })),
    command: ["agentv", "eval", "bench.eval.yaml", ...option("--workers", atOnce)],
    env: { ...peerEnv("agentv"), URL: url, KEY: "unused", MODEL: "small" },
    codes: [0, 1],
    passed: (count, stdout) => shows(new RegExp(`Passed: ${count}\\b`))(stdout),
  };
}

export function promptfoo(cases: Ticket[], url: string, atOnce?: number): Setup {
  const messages = [
    { role: "system", content: PROMPT },
    { role: "user", content: "{{ticket}}" },
  ];
  const config = {
    prompts: [JSON.stringify(messages)],
    providers: [{ id: "openai:chat:small", config: { apiBaseUrl: url, apiKey: "none" } }],
    tests: cases.map(({ input, expected }) => ({
      vars: { ticket: input },
      assert: [{ type: "equals", value: expected }],
    })),
  };
  return {
    files: { "promptfooconfig.yaml": yaml(config) },
    command: ["promptfoo", "eval", "--no-cache", "--no-table", "--no-progress-bar", ...option("-j", atOnce)],
    env: peerEnv("promptfoo"),
    codes: [0, 100],
    passed: (count, stdout) => shows(` ${count} passed`)(stdout),
  };
}

const INSPECT_TASK = `from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

@task
def tickets():
    return Task(dataset=json_dataset("cases.jsonl"), solver=[system_message("${PROMPT}"), generate()], scorer=match("exact"))
`;

function inspect(cases: Ticket[], url: string, atOnce?: number): Setup {
  const program = join(inspectVenv().dir, "bin/inspect");
  // No display, live log, control socket, raw API log or retries, and one write of the log. Samples are still logged.
  const lean =
    "--display none --no-score-display --no-log-realtime --ctl-server false --no-log-model-api --max-retries 0";
  return {
    files: {
      "task.py": INSPECT_TASK,
      "cases.jsonl": jsonLines(cases.map(({ id, input, expected }) => ({ id, input, target: expected }))),
    },
    command: [
      program,
      ...`eval task.py --model openai-api/local/small ${lean}`.split(" "),
      ...option("--log-buffer", cases.length),
      ...option("--max-connections", atOnce),
    ],
    env: { LOCAL_BASE_URL: url, LOCAL_API_KEY: "unused" },
    passed(count, _, cwd) {
      const header = Bun.spawnSync([program, "log", "dump", "--header-only", runsIn(join(cwd, "logs"))[0]!], {
        env: { HOME: cwd },
      });
      const accuracy = JSON.parse(header.stdout.toString()).results.scores[0].metrics.accuracy.value;
      if (Math.round(accuracy * cases.length) !== count) throw new Error(`Inspect AI's accuracy was ${accuracy}`);
    },
  };
}

function timbal(cases: Ticket[], url: string, atOnce?: number): Setup {
  const evals = cases.map(({ id, input, expected }) => ({
    name: id,
    params: { prompt: input },
    output: { "eq!": expected },
  }));
  return {
    files: {
      "agent.py": `from timbal import Agent\nagent = Agent(name="agent", model="openai/small", system_prompt="${PROMPT}")`,
      // A default runnable is Timbal's quickest way, as it is imported once.
      "evalconf.yaml": "runnable: agent.py::agent\n",
      "evals.yaml": yaml(evals),
    },
    // As JSON, it draws no tree for each eval.
    command: [timbalVenv().python, "-m", "timbal.evals.cli", "evals.yaml", "-f", "json", ...option("-j", atOnce)],
    env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: "unused", TIMBAL_OPENAI_API: "chat_completions" },
    codes: [0, 1],
    passed: (count, stdout) => shows(new RegExp(`"passed": ${count}\\b`))(stdout),
  };
}

const RIVALS = {
  AgentV: { install: () => installPeer("agentv"), setup: agentv },
  promptfoo: { install: () => installPeer("promptfoo"), setup: promptfoo },
  "Inspect AI": { install: inspectVenv, setup: inspect },
  Timbal: { install: timbalVenv, setup: timbal },
};
export type Rival = keyof typeof RIVALS;

export function installRivals(rivals: Rival[]): void {
  for (const rival of rivals) RIVALS[rival].install();
}

/** Without `atOnce`, the tool is at its default concurrency. Run it with loopback only. */
export function rivalRun(rival: Rival, cases: Ticket[], server: ModelServer, atOnce?: number): Job {
  const { files, passed, ...job } = RIVALS[rival].setup(cases, server.url(), atOnce);
  const cwd = folderWith({});
  return {
    ...job,
    cwd,
    cap: CAP_S,
    async reset() {
      rmSync(cwd, { recursive: true });
      folderWith(files, cwd);
      await server.counts();
    },
    async verify(stdout) {
      await server.expectCalls(cases.length);
      passed(passing(cases), stdout, cwd);
    },
  };
}
